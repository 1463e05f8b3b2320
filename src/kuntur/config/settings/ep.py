"""Settings of the execution point."""

from kuntur.config.settings.setting import Setting

SETTINGS: tuple[Setting, ...] = ()
