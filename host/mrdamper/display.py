"""How a result shows itself at a prompt and in a notebook."""

import html
import importlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, cast

from mrdamper.tables import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

_HTML_ROWS = 30


class Displayed(Result):
    """Gives a result a short `repr`, an HTML form, a DataFrame and `plot()`.

    The result defines `summary()`, and `columns()` if it is a table, of which `_index` names the
    rows. `_figure` names the function of `mrdamper.views.plots` that draws it, so that no numerical
    package imports matplotlib; or else the attribute whose figure it shares.
    """

    _figure: ClassVar[str]
    _index: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        # `dataclass` would otherwise write a repr that prints every sample.
        cls.__repr__ = Displayed.__repr__  # type: ignore[method-assign]

    def summary(self) -> str:
        """Describe the result in a few words.

        Returns:
            The text, which is also what a prompt shows.

        Example:
            >>> mrdamper.spencer_1997().summary()
            'spencer'
        """
        raise NotImplementedError

    def columns(self) -> Mapping[str, Any]:
        return {}

    def to_pandas(self) -> "DataFrame":
        """Put the result's main table in a DataFrame.

        Returns:
            The DataFrame. A column's name ends in its unit, or a column called "unit" gives it.

        Example:
            >>> mrdamper.spencer_1997().to_pandas().loc["damping", "unit"]
            'N s/mm'
        """
        import pandas

        frame = pandas.DataFrame(self.columns())
        return frame.set_index(list(self._index)) if self._index else frame

    def plot(self, **options: Any) -> "Figure":
        """Draw the result.

        Args:
            options: Keywords for its figure. A recording takes a `title`.

        Returns:
            A matplotlib `Figure`. No window is opened.

        Example:
            >>> mrdamper.spencer_1997().plot().savefig("model.png")
        """
        module, _, name = self._figure.rpartition(".")
        if not module:
            return cast("Displayed", getattr(self, name)).plot(**options)
        draw = getattr(importlib.import_module(f"mrdamper.views.plots.{module}"), name)
        return cast("Figure", draw(self, **options))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.summary()}>"

    def _repr_html_(self) -> str:
        parts = [f"<p><b>{type(self).__name__}</b>: {html.escape(self.summary())}</p>"]
        if self.columns():
            parts.append(
                self.to_pandas().to_html(max_rows=_HTML_ROWS, float_format="{:.4g}".format)
            )
        parts += [f"<p>Warning: {html.escape(text)}</p>" for text in getattr(self, "warnings", ())]
        return "\n".join(parts)
