"""Settings of the access point."""

from kuntur.config.settings.setting import Setting

SETTINGS: tuple[Setting, ...] = ()
