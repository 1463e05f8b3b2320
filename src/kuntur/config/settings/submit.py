"""Settings of submission."""

from kuntur.config.settings.setting import Setting

SETTINGS: tuple[Setting, ...] = ()
