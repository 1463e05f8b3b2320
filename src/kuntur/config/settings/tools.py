"""Settings of the commands."""

from kuntur.config.settings.setting import Setting

SETTINGS: tuple[Setting, ...] = ()
