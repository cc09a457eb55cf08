"""Builds and caches all that the emulated Pico needs, which its first start would otherwise do."""

import sys

from mrdamper.errors import MrdamperError
from mrdamper.files import cache_folder
from mrdamper_hil.pico import tools

try:
    tools.blank_flash()
    tools.rp2040js_folder()
    tools.boot_rom_file()
except MrdamperError as error:
    sys.exit(str(error))
print(f"The emulated Pico is ready, in {cache_folder('pico')}")
