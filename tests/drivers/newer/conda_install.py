"""Usage: conda_install.py FOLDER REQUIREMENT...

Installs packages from conda-forge into a folder of their own.
"""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def main(folder: str, requirements: list[str]) -> None:
    packages = await solve(["conda-forge"], requirements, virtual_packages=VirtualPackage.detect())
    await install(packages, folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2:]))
    # The installer's threads are still running, and can crash an interpreter that shuts down.
    os._exit(0)
