"""What a board runs when it starts. `mrdamper flash` copies this file to its root."""

from mrdamper_board.boards.detect import this_board
from mrdamper_board.loop import run

run(this_board())
