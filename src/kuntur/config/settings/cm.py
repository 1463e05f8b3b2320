"""Settings of the central manager."""

from kuntur.config.settings.setting import Setting

SETTINGS: tuple[Setting, ...] = ()
