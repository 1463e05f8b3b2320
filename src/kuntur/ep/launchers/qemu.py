"""The vm universe: a guest under QEMU, whose serial console is written to a file in the sandbox."""

import os
import re
import shutil

from kuntur.config import Config
from kuntur.ep.core.launch import Command
from kuntur.ep.launchers import chores
from kuntur.ep.launchers.base import Attributes, Bench, Launcher, LaunchError, Ran, Recipe, Task
from kuntur.model.holds import HoldCode

_BARE = ["-nodefaults", "-no-user-config", "-display", "none", "-no-reboot"]
_BUSES = {"vd": "virtio", "xv": "virtio", "hd": "ide", "sd": "ide"}
_NETWORKS = ("nat", "user")


class Qemu(Launcher):
    name = "Qemu"
    offers = ("HasVM",)
    overhead_mb = 256

    def __init__(self, config: Config) -> None:
        found = shutil.which(config.text("QEMU") or f"qemu-system-{os.uname().machine}")
        self.program = [found, *_BARE] if found else []
        if config.text("VM_TYPE").lower() not in ("", "kvm"):
            raise config.error("VM_TYPE", "must be kvm, since Kuntur runs virtual machines with QEMU")
        self._memory_mb = config.integer("VM_MEMORY")
        self._count = config.integer("NUM_CPUS")
        self._has_network = config.boolean("VM_NETWORKING")
        self._choices = [["-accel", "kvm", "-cpu", "host"], ["-accel", "tcg"]]
        self._choices = self._choices[not config.boolean("VM_HARDWARE_VT") :]
        self._acceleration: list[str] = []

    async def test(self, bench: Bench) -> Attributes:
        for acceleration in self._choices:
            if not (ran := await _try(bench, [*self.program, *acceleration, "-m", "16"])).status:
                break
        ran.check(f"{self.program[0]} cannot make a virtual machine")
        self._acceleration = acceleration
        return {
            "HasVM": True,
            "VM_Type": "kvm",
            "VM_HardwareVT": "kvm" in self._acceleration,
            "VM_Memory": self._memory_mb,
            "VM_AvailNum": self._count,
            "VM_Networking": self._has_network,
            "VM_Networking_Types": ",".join(_NETWORKS),
        }

    async def prepare(self, task: Task) -> Recipe:
        job = task.job
        # KVM may be open to the account that tested it, and not to the job's.
        machine = [*self.program, *await self._usable_acceleration(task.bench)]
        guest = ["-m", str(job.integer("JobVMMemory")), "-smp", str(job.integer("JobVM_VCPUS", 1))]
        for disk in filter(None, map(str.strip, job.text("VMPARAM_vm_Disk").split(","))):
            guest += ["-drive", await _drive(task, disk)]
        if job.boolean("JobVMNetworking") and self._has_network:
            address = job.text("JobVM_MACADDR").replace(",", "")
            guest += ["-nic", "user" + (f",mac={address}" if address else "")]
        ran = await _try(task.bench, [*machine, *guest])
        if ran.status:
            await self.test(task.bench)
            ran.check("QEMU cannot start the guest", HoldCode.FailedToCreateProcess)
        console = f"file:{os.path.basename(job.text('Cmd'))}.console"
        return Recipe(self.name, [*machine, *guest, "-serial", console])

    def command(self, recipe: Recipe, plain: Command) -> Command:
        return Command(recipe.runtime, plain.variables)

    async def _usable_acceleration(self, bench: Bench) -> list[str]:
        is_closed = "kvm" in self._acceleration and (await bench.run(["test", "-w", "/dev/kvm"])).status
        return self._choices[-1] if is_closed else self._acceleration


async def _try(bench: Bench, machine: list[str]) -> Ran:
    """Make the machine, and leave before its first instruction."""
    quitting = ["/bin/sh", "-c", 'echo quit | "$@" -S -monitor stdio >/dev/null', "sh"]
    return await bench.run([*quitting, *machine], {"TMPDIR": bench.folder})


async def _drive(task: Task, disk: str) -> str:
    found = re.fullmatch(r"([^:]+):\s*(\w+)\s*:\s*(r|w|rw)\s*(?::\s*(\w+))?", disk, re.IGNORECASE)
    if not found:
        why = f"vm_disk has {disk!r}, which is not file:device:permission[:format]"
        raise LaunchError(why, HoldCode.FailedToCreateProcess)
    name, device, permission, form = found[1].strip(), found[2], found[3].lower(), found[4]
    places = [task.site.path(os.path.basename(name)), *[name] * os.path.isabs(name)]
    there = await task.site.lane.run(chores.existing, places)
    if not there:
        why = f"The disk {name} is not on this machine: list it in transfer_input_files"
        raise LaunchError(why, HoldCode.FailedToCreateProcess)
    # A format is never guessed from the content, which the guest can write.
    form = form or ("qcow2" if name.endswith(".qcow2") else "raw")
    options = [f"file.filename={there[0].replace(',', ',,')}", f"driver={form}"]
    options.append(f"if={_BUSES.get(device[:2], 'virtio')}")
    if permission == "r" or task.job.boolean("VMPARAM_No_Output_VM"):
        options.append("snapshot=on")
    return ",".join(options)
