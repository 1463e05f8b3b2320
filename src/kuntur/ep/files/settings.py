"""The execution point's settings for sandboxes."""

import logging
import os

from kuntur.classad import Stored
from kuntur.config import Config
from kuntur.config.lines import split_words
from kuntur.ep.files.limits import LimitRules
from kuntur.transfer.plugins import Plugin, built_in_plugins, describe


class Settings:
    def __init__(self, config: Config) -> None:
        self.execute = os.path.realpath(config.text("EXECUTE"))
        self.file_system_domain = config.text("FILESYSTEM_DOMAIN")
        self.has_wrapper = config.is_set("USER_JOB_WRAPPER")
        self.cache_bytes = config.integer("INPUT_CACHE_MB") << 20
        self.urls = config.boolean("ENABLE_URL_TRANSFERS")
        self.url_retries = config.integer("URL_TRANSFER_RETRIES")
        self.plugin_lifetime_s = config.integer("MAX_FILE_TRANSFER_PLUGIN_LIFETIME")
        self.credential_refresh_s = config.integer("SEC_CREDENTIAL_REFRESH")
        self.limits = LimitRules(config)
        self.enforces_disk = config.boolean("STARTD_ENFORCE_DISK_LIMITS")
        self.image_cache = config.text("CONTAINER_IMAGE_CACHE")
        chirp = config.boolean("ENABLE_CHIRP")
        self.chirp = chirp
        self.chirp_io = chirp and config.boolean("ENABLE_CHIRP_IO")
        self.chirp_updates = chirp and config.boolean("ENABLE_CHIRP_UPDATES")
        self.chirp_delayed = chirp and config.boolean("ENABLE_CHIRP_DELAYED")
        self.delayed_patterns = [pattern.lower() for pattern in config.words("CHIRP_DELAYED_UPDATE_PREFIX")]
        self.delayed_max = config.integer("CHIRP_DELAYED_UPDATE_MAX_ATTRS")
        self.plugins: dict[str, Plugin] = built_in_plugins() if self.urls else {}
        self.plugin_attributes: dict[str, Stored] = {}
        self._site_plugins = config.words("FILETRANSFER_PLUGINS") if self.urls else []

    def ask_plugins(self) -> None:
        """Blocks while the site's plugins, if it has any, say what they can do."""
        for path in self._site_plugins:
            try:
                ad = describe(path)
            except ValueError as error:
                logging.warning("Leaving out the transfer plugin %s: %s", path, error)
                continue
            plugin = Plugin((path,), ad.boolean("MultipleFileSupport"))
            self.plugins |= dict.fromkeys(split_words(ad.text("SupportedMethods").lower()), plugin)
            self.plugin_attributes |= {
                name: ad[name] for name in split_words(ad.text("StartdAttrs")) if name in ad
            }
