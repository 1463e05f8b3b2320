"""An unprivileged keeper in a delegated cgroup v2, on a real kernel in a virtual machine."""

import json
import shutil
import sys
from pathlib import Path

from support import require, run

MODULES = "virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci netfs fscache 9pnet"
MODULES += " 9pnet_virtio 9p"
INIT = """#!/busybox sh
for module in {modules}; do /busybox insmod /$module.ko; done
/busybox mount -t 9p -o trans=virtio,ro,cache=loose,msize=512000 host /host
/busybox mount -t proc none /host/proc
/busybox mount -t devtmpfs none /host/dev
/busybox mount -t tmpfs none /host/run
/busybox mount -t sysfs none /host/sys
/busybox mount -t cgroup2 none /host/sys/fs/cgroup
PATH=/usr/bin:/bin /busybox chroot /host {python} {script}
/busybox poweroff -f
"""


def test_limits_in_a_delegated_cgroup(tmp_path):
    qemu, kernel, root = require("qemu-system-x86_64"), Path(require("kernel")), tmp_path / "root"
    (root / "host").mkdir(parents=True)
    shutil.copy(require("busybox"), root)
    for module in MODULES.split():
        shutil.copy(next(kernel.rglob(f"{module}.ko")), root)
    script = Path(__file__).with_name("in_guest.py")
    (root / "init").write_text(INIT.format(modules=MODULES, python=sys.executable, script=script))
    (root / "init").chmod(0o755)
    run("sh", "-c", "find . | ./busybox cpio -o -H newc >../initrd", cwd=root)
    console = run(
        *(qemu, "-accel", "tcg", "-m", 600, "-nographic", "-no-reboot", "-nic", "none"),
        *("-kernel", next(kernel.glob("boot/vmlinuz*")), "-initrd", tmp_path / "initrd"),
        *("-append", "console=ttyS0 loglevel=1 panic=-1"),
        *("-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"),
        timeout=280,
    ).stdout
    assert "SEEN " in console, console[-3000:]
    assert json.loads(console.partition("SEEN ")[2].splitlines()[0]) == {
        "within": ["own", True, str(40 << 20), "300", "1"],
        "over": ["over memory", True],
        "short": ["short of memory", True],
        "bereft": ["over memory", True],
        "left": ["kuntur-daemons"],
    }
