# SPDX-License-Identifier: GPL-2.0
"""The guests' kernels: Debian's packages, unpacked and never installed, and a debug build.

"python3 -m vm.kernels NAME" prints a kernel's build directory, or for "source" the
source tree, after fetching what is missing.
"""

import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .cache import HERE, LabError, cached, call, digest, make

SOURCE = "linux-source-6.12"


@dataclass(frozen=True)
class Kernel:
    name: str
    root: Path  # holds boot/ and lib/modules/

    @property
    def modules(self) -> Path:
        return next((self.root / "lib/modules").iterdir())

    @property
    def release(self) -> str:
        return self.modules.name

    @property
    def image(self) -> Path:
        return self.root / "boot" / f"vmlinuz-{self.release}"

    @property
    def kdir(self) -> Path:
        return self.root / "build"


def depends(package: str, pattern: str) -> list[str]:
    found = re.findall(rf"Depends: ({pattern})$", call("apt-cache", "depends", package), re.M)
    if not found:
        raise LabError(f"apt does not know {package}: the lab needs Debian 12's package lists")
    return found


def unpack(packages: list[str], root: Path) -> None:
    with tempfile.TemporaryDirectory(dir=root) as downloads:
        call("apt-get", "download", *packages, cwd=Path(downloads))
        for deb in Path(downloads).iterdir():
            call("dpkg-deb", "-x", deb, root)


def source() -> Path:
    """The kernel's source tree, which also has checkpatch."""

    def fill(entry: Path) -> None:
        unpack([SOURCE], entry)
        call("tar", "-C", entry, "-I", "xz -T0", "-xf", entry / f"usr/src/{SOURCE}.tar.xz")
        shutil.rmtree(entry / "usr")

    return cached("source", fill) / SOURCE


def relocate_headers(kernel: Kernel) -> None:
    headers = kernel.root / f"usr/src/linux-headers-{kernel.release}"
    makefile = headers / "Makefile"
    makefile.write_text(makefile.read_text().replace(" /usr/src/", f" {kernel.root}/usr/src/"))
    # Type information for modules would need pahole, and nothing here reads it.
    conf = headers / "include/config/auto.conf"
    conf.write_text(conf.read_text().replace("CONFIG_DEBUG_INFO_BTF_MODULES=y\n", ""))
    kernel.kdir.symlink_to(headers)


def add_siw(kernel: Kernel) -> None:
    """Debian does not ship Soft-iWARP."""
    work = kernel.root / "siw"
    shutil.copytree(source() / "drivers/infiniband/sw/siw", work)
    make("-C", kernel.kdir, f"M={work}", "CONFIG_RDMA_SIW=m", "modules")
    call("strip", "--strip-debug", "-o", kernel.modules / "kernel/siw.ko", work / "siw.ko")
    shutil.rmtree(work)


def debian(name: str, flavour: str, siw: bool) -> Kernel:
    def fill(root: Path) -> None:
        headers = depends(f"linux-headers-{flavour}", r"linux-headers-\S+")[0]
        support = depends(headers, r"linux-headers-\S+-common|linux-kbuild-\S+")
        unpack([headers.replace("headers", "image"), headers, *support], root)
        kernel = Kernel(name, root)
        relocate_headers(kernel)
        if siw:
            add_siw(kernel)
        call("depmod", "-b", root, kernel.release)

    return Kernel(name, cached(f"linux-{name}", fill))


def debug() -> Kernel:
    config = HERE / "debug.config"
    wanted = re.findall(r"^CONFIG_.*", config.read_text(), re.M)

    def fill(root: Path) -> None:
        out = root / "build"
        tree = ("-C", str(source()), f"O={out}")
        make(*tree, f"KCONFIG_ALLCONFIG={config}", "allnoconfig")
        got = (out / ".config").read_text().splitlines()
        if lost := [line for line in wanted if line not in got and not line.endswith("=n")]:
            raise LabError(f"{config}: Kconfig dropped {' '.join(lost)}")
        make(*tree, "bzImage", "modules")
        make(*tree, f"INSTALL_MOD_PATH={root}", "modules_install")
        (root / "boot").mkdir()
        shutil.copy(out / "arch/x86/boot/bzImage", Kernel("debug", root).image)

    return Kernel("debug", cached(f"linux-debug-{digest(' '.join(wanted).encode())}", fill))


KERNELS: dict[str, Callable[[], Kernel]] = {
    "6.1": lambda: debian("6.1", "amd64", siw=False),
    "6.12": lambda: debian("6.12", "6.12-amd64", siw=True),
    "debug": debug,
}


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1] not in ("source", *KERNELS):
        sys.exit(f"usage: python3 -m vm.kernels source|{'|'.join(KERNELS)}")
    try:
        print(source() if sys.argv[1] == "source" else KERNELS[sys.argv[1]]().kdir)
    except LabError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
