"""The command's options."""

import re
from argparse import ArgumentParser
from typing import Any

from .. import __version__

_QUANTITIES = 'Quantities need units: 16au, "16 au", 0.1arcsec, 148pc, 1.58Msun, 61.7deg.'


def _image_options(parser: ArgumentParser) -> None:
    parser.add_argument("file", help="a FITS image of the dust continuum")
    add = parser.add_argument_group("the disc; geometry that is left out is fitted").add_argument
    add("--distance", help="needed for radii in au")
    add("--distance-error", metavar="ERROR", help="its Gaussian 1σ")
    add("--stellar-mass", metavar="MASS", help="needed for masses in M_jup")
    add("--stellar-mass-error", metavar="ERROR", help="its Gaussian 1σ")
    add("--inclination", metavar="ANGLE", help="0deg is face-on")
    add("--position-angle", metavar="ANGLE", help="of the major axis, east of north")
    add(
        "--center",
        nargs=2,
        metavar=("EAST", "NORTH"),
        help="offsets from the reference pixel, or an ICRS position as 15h56m40.0s -22d01m40s",
    )
    add("--name", help="for results and figures (default: the header's OBJECT)")
    add = parser.add_argument_group("the file").add_argument
    add("--beam", nargs=3, metavar=("MAJOR", "MINOR", "ANGLE"), help="FWHM; overrides the header")
    add("--mask", metavar="FILE", help="DS9 or CRTF regions to ignore")
    add(
        "--channels",
        nargs=2,
        action="append",
        metavar=("FROM", "TO"),
        help="a line-free range of a cube, as 230.1GHz 230.4GHz; may be repeated",
    )
    add("--hdu", help="the extension's number or name (default: the first image)")


def _output_options(parser: ArgumentParser, out: str, plot: str) -> Any:
    add = parser.add_argument_group("output").add_argument
    add("--out", metavar="FILE", help=out)
    add("--plot", metavar="FILE", help=f"{plot} (.png, .pdf or .svg)")
    add("--json", action="store_true", help="print JSON instead of text")
    add("--overwrite", action="store_true", help="replace files that exist")
    return add


def _model_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("inference").add_argument
    add("--model", metavar="DIR", help="default: the model that comes with the package")
    add("--n-samples", type=int, default=5000, metavar="N", help="default: %(default)s")
    add("--seed", type=int, default=0, help="default: %(default)s")
    add(
        "--no-check",
        dest="check",
        action="store_false",
        help="answer even outside the model's scope, with the reasons attached",
    )


def build_parser() -> ArgumentParser:
    """Every subcommand."""
    parser = ArgumentParser(
        prog="dbnets-astro",
        description="Planet masses from gaps in images of protoplanetary discs.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, text: str, epilog: str | None = None) -> ArgumentParser:
        sub = subparsers.add_parser(name, help=text, description=text, epilog=epilog)
        sub._negative_number_matcher = re.compile(r"-\.?\d")  # so that -0.1arcsec is a value
        return sub

    demo = command("demo", "infer the planet in a simulated disc, beside the truth")
    demo.add_argument("--plot", metavar="FILE", help="default: dbnets-demo.png")
    demo.add_argument("--overwrite", action="store_true", help="replace the file given to --plot")

    infer = command("infer", "the posterior for one gap", _QUANTITIES)
    infer.add_argument("--r", required=True, help="the gap's radius, as a length or an angle")
    infer.add_argument(
        "--prior",
        action="append",
        default=[],
        help='a scipy.stats distribution, as "log_alpha=norm(-3, 0.1)"; may be repeated',
    )
    _image_options(infer)
    _model_options(infer)
    _output_options(infer, "save the posterior (.fits or .ecsv)", "save a one-page summary")

    gaps = command("gaps", "fit a disc's geometry and list its gaps", _QUANTITIES)
    _image_options(gaps)
    add = _output_options(gaps, "save the table (.ecsv)", "save the radial profile")
    add("--regions", metavar="FILE", help="save the gaps for DS9 (.reg) or CARTA (.crtf)")

    survey = command("survey", "infer every gap of a catalogue")
    survey.add_argument("catalogue", help="one row a gap: CSV, ECSV, FITS or VOTable")
    survey.add_argument("--out", required=True, metavar="DIR", help="the results' folder")
    survey.add_argument(
        "--no-figures", dest="figures", action="store_false", help="skip each gap's page"
    )
    _model_options(survey)

    simulate = command("simulate", "fill a corpus with simulations; resumes if interrupted")
    for split, runs in (("train", 650), ("test", 150)):
        simulate.add_argument(
            f"--{split}", type=int, default=runs, metavar="N", help=f"runs in all (default: {runs})"
        )
    simulate.add_argument("--coarse", action="store_true", help="cheap runs, marked as coarse")
    simulate.add_argument(
        "--pairs", type=int, default=0, metavar="N", help="coarse training runs with two planets"
    )
    simulate.add_argument("--workers", type=int, metavar="N", help="default: every local core")

    train = command("train", "make a model from a corpus; resumes if interrupted")
    train.add_argument("--out", required=True, metavar="DIR", help="the model's folder")
    train.add_argument("--device", default="cpu", help="where the CNNs train: cpu (default), cuda")
    train.add_argument(
        "--workers", type=int, default=0, metavar="N", help="further processes that draw the images"
    )
    train.add_argument(
        "--recipe",
        choices=("default", "paper"),
        default="default",
        help="paper: that of Ruzza et al. (2025), which needs the [paper] extra",
    )
    train.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="one of the recipe's settings, as rounds=100; may be repeated",
    )

    evaluate = command("evaluate", "score a model on a corpus's test runs")
    add = evaluate.add_argument
    add(
        "--model",
        action="append",
        default=[],
        metavar="DIR",
        help='"default" is the package\'s own; repeat it to compare models',
    )
    add("--split", default="test", help="the runs to use (default: test)")
    add("--coarse", action="store_true", help="use the coarse runs, not the fine")
    add("--max-runs", type=int, metavar="N", help="use only the first N runs")
    add(
        "--stress-images",
        type=int,
        default=300,
        metavar="N",
        help="images of each thing that should get no planet (default: %(default)s)",
    )
    add("--out", metavar="DIR", help="save every table and figure")
    add("--overwrite", action="store_true", help="write there even if it holds files")

    for sub in (simulate, train, evaluate):
        sub.add_argument("corpus", nargs="?", default="corpus", help="a folder (default: corpus)")
    for sub in (survey, simulate):
        sub.add_argument("--scheduler", metavar="ADDRESS", help="run on a dask.distributed cluster")
    return parser
