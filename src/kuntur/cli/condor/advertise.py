"""condor_advertise"""

from kuntur.classad import Ad
from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Option, UsageError, unsupported
from kuntur.cli.condor.selecting import POOL, ads_in_file, central_manager
from kuntur.client import advertising
from kuntur.config import load

OPTIONS = (
    POOL,
    Option("m|ultiple", "", "the file has several ads, with blank lines between them"),
    Option("t|cp", "", "use a connection, as is always done"),
    *unsupported("u|dp", "d|ebug"),
)
USAGE = """[options] [COMMAND [FILE | -]]

UPDATE_AD_GENERIC, the default, puts an ad in the central manager, replacing one with its MyType and Name.
INVALIDATE_ADS_GENERIC takes out advertised ads, by a query ad's TargetType and its Name or Requirements."""


@command("condor_advertise", USAGE, OPTIONS)
def main(arguments: Arguments) -> int:
    name, *files = arguments.positionals or [advertising.GENERIC]
    advertising.type_of(name)  # refuses a wrong one before standard input is waited for
    if len(files) > 1:
        raise UsageError("give one file; with -multiple it may have several ads")
    ads = list(ads_in_file(files[0] if files else "-"))
    if not ads:
        raise UsageError("there is no ad to send")
    if "multiple" not in arguments:
        ads = [Ad(item for ad in ads for item in ad.items())]
    config = load()
    advertising.send(central_manager(config, arguments), name, ads)
    pool = arguments.value("pool") or config.text("COLLECTOR_HOST") or "localhost"
    print(f"Sent {len(ads)} of {len(ads)} ad{'s' * (len(ads) > 1)} to {pool}.")
    return 0
