"""Settings of file transfer."""

from kuntur.config.settings.setting import Setting

SETTINGS: tuple[Setting, ...] = ()
