"""Find and read a configuration's files and environment variables, in HTCondor's order."""

import os
from collections.abc import Mapping

from kuntur.config.config import Config
from kuntur.config.detected import condor_home, personal_home, user_home
from kuntur.config.errors import ConfigError, Origin, excerpt
from kuntur.config.lines import BLANKS, Line, logical_lines, read_text
from kuntur.config.reader import Reader
from kuntur.config.references import NAME

SYSTEM_FILES = ("/etc/kuntur/condor_config", "/etc/condor/condor_config", "/usr/local/etc/condor_config")
ENVIRONMENT = Origin("<Environment>")
LOCAL_NAME_VARIABLE = "KUNTUR_LOCAL_NAME"  # how a master hands -local-name down
MAX_LOCAL_FILES = 1000

# Facts about the reader, which no file can change.
_FIXED = (
    "subsystem", "hostname", "full_hostname", "ip_address", "detected_cpus",
    "username", "real_uid", "real_gid", "pid", "ppid",
)  # fmt: skip


def load(
    subsystem: str = "TOOL", local_name: str | None = None, environ: Mapping[str, str] | None = None
) -> Config:
    environ = os.environ if environ is None else environ
    config = Config(subsystem, local_name or environ.get(LOCAL_NAME_VARIABLE), environ)
    loader = _Loader(config)
    main = _choose_main_file(config)
    if main != "ONLY_ENV":
        if not main.endswith("|"):
            config.given_defaults["config_root"] = os.path.dirname(os.path.abspath(main))
        loader.read_source(main, required=config.source != "personal")
        loader.read_local_sources()
        loader.read_user_file()
    loader.read_environment()
    loader.apply_automatic_templates()
    for key in _FIXED:
        config.values.pop(key, None)
        config.definitions.pop(key, None)
    if config.values.get("daemon_socket_dir", "").lower() == "auto":
        del config.values["daemon_socket_dir"], config.definitions["daemon_socket_dir"]
    config.notices = loader.warnings
    return config


def read_further(config: Config, path: str) -> None:
    """Add a file that overrides even the environment, as a DAG's own does."""
    _Loader(config).read_source(path)


def _choose_main_file(config: Config) -> str:
    if named := config.environ.get("CONDOR_CONFIG"):
        config.source = "environment"
        return named
    if not config.environ.get("KUNTUR_HOME"):
        home = condor_home()
        for path in (*SYSTEM_FILES, home and f"{home}/condor_config"):
            if os.path.exists(path):
                config.source = "system"
                return path
    return os.path.join(personal_home(config.environ), "condor_config")


class _Loader(Reader):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._config = config

    def template(self, category: str, name: str) -> str | None:
        from kuntur.config.templates import find_template

        text = find_template(category, name)
        if text and category.upper() == "ROLE" and not self._config.is_set("DAEMON_LIST"):
            # Every role runs by default, but a machine that names its roles has only those.
            return f"DAEMON_LIST = MASTER\n{text}"
        return text

    def include(self, options: str, target: str, origin: Origin) -> str:
        text = super().include(options, target, origin)
        if text:
            self._config.files.append(target)
        return text

    def read_source(self, source: str, *, required: bool = True, named_by: str = "") -> None:
        """A file, or a command that ends in "|"."""
        if source.endswith("|"):
            text = self._output_of(source, named_by)
        else:
            try:
                text = read_text(source)
            except OSError as error:
                if not required and isinstance(error, FileNotFoundError | NotADirectoryError):
                    return
                raise self._blame(named_by, f"cannot read {source}: {error.strerror}") from None
            self._config.files.append(source)
        self._read_lines(list(logical_lines(text, source)))

    def read_local_sources(self) -> None:
        folders = self._config.words("LOCAL_CONFIG_DIR")
        self._read_folders(folders)
        listed = self._local_files()
        waiting = list(listed)
        done: list[str] = []
        while waiting:
            if len(done) == MAX_LOCAL_FILES:
                raise self._config.error("LOCAL_CONFIG_FILE", f"names more than {MAX_LOCAL_FILES} files")
            done.append(waiting.pop(0))
            required = self._config.boolean("REQUIRE_LOCAL_CONFIG_FILE")
            self.read_source(done[-1], required=required, named_by="LOCAL_CONFIG_FILE")
            if self._local_files() != listed:  # that file changed the list
                listed = self._local_files()
                waiting = [each for each in listed if each not in done]
        if (changed := self._config.words("LOCAL_CONFIG_DIR")) != folders:
            self._read_folders(changed)

    def read_user_file(self) -> None:
        if os.geteuid() != 0 and (name := self._config.get("USER_CONFIG_FILE")):
            path = os.path.join(user_home(self._config.environ), ".condor", name)
            if os.access(path, os.R_OK):
                self.read_source(path, named_by="USER_CONFIG_FILE")

    def read_environment(self) -> None:
        environ = self._config.environ
        for variable in environ:
            if variable[:8].lower() == "_condor_" and NAME.fullmatch(variable, 8):
                try:
                    self._config.define(variable[8:], environ[variable].strip(BLANKS), ENVIRONMENT)
                except ConfigError as error:
                    raise ConfigError(f"{variable}: {error.message}", ENVIRONMENT) from None

    def apply_automatic_templates(self) -> None:
        for key in sorted(key for key in self._config.values if key.startswith("auto_use_")):
            if self._config.boolean(key):
                name, origin = self._config.definitions[key]
                category, _, template = name[len("auto_use_") :].partition("_")
                self._read_lines([Line(f"use {category} : {template}", origin)])

    def _output_of(self, command: str, named_by: str) -> str:
        from kuntur.config.includes import fetch

        def refuse(failure: str) -> None:
            raise ConfigError(failure)

        self._config.files.append(command)
        try:
            return fetch("", command, self._config.environ, refuse)
        except ConfigError as error:
            raise self._blame(named_by, error.message) from None

    def _local_files(self) -> list[str]:
        text = self._config.text("LOCAL_CONFIG_FILE")
        return [text] if text.endswith("|") else self._config.words("LOCAL_CONFIG_FILE")

    def _read_folders(self, folders: list[str]) -> None:
        for folder in folders:
            try:
                paths = self._config.files_in(folder)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                raise self._blame("LOCAL_CONFIG_DIR", f"cannot read {folder}: {error.strerror}") from None
            for path in paths:
                self.read_source(path, named_by="LOCAL_CONFIG_DIR")

    def _read_lines(self, lines: list[Line]) -> None:
        for text, origin, _ in self.read(lines):
            name, colon, value = text.partition(":")
            if colon and NAME.fullmatch(name := name.strip(BLANKS)):
                self.warn(f"write '{name} =', not '{name} :'", origin)
                self.assign(name, value.strip(BLANKS), origin)
            elif not text.startswith("["):
                raise ConfigError(f"expected NAME = VALUE, not {excerpt(text)}", origin)

    def _blame(self, setting: str, message: str) -> ConfigError:
        if setting:
            return self._config.error(setting, f"is wrong: {message}")
        return ConfigError(
            message + (" (named by CONDOR_CONFIG)" if self._config.source == "environment" else "")
        )
