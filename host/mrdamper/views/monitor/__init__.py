"""The page in the browser: a live run or a replay, served by Bokeh from this process."""
