"""Builds and caches all that the emulated Pico needs, which its first start would otherwise do."""

import sys

from mrdamper.cache import cache_folder
from mrdamper.errors import MrdamperError
from mrdamper_hil.pico import tools
from mrdamper_hil.pico.machine import flash_with_packages

try:
    flash = tools.blank_flash()
    tools.emulator_folder()
    tools.boot_rom_file()
    flash_with_packages(flash)
except MrdamperError as error:
    sys.exit(str(error))
print(f"The emulated Pico is ready, in {cache_folder('pico')}")
