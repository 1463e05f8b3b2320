"""Settings of the master and the pool as a whole."""

from kuntur.config.settings.setting import Setting

SETTINGS: tuple[Setting, ...] = ()
