"""Each command's options and help. The work is in modules that load when a command runs."""

# ruff: noqa: B008  (the option groups are frozen, so they are safe as defaults)

from pathlib import Path

from cyclopts import App, Group, Parameter

import unswayed
from unswayed.cli.booster_options import ConventionOptions, Conventions, IndexBase
from unswayed.cli.exits import Exit
from unswayed.cli.options import (
    Attacker,
    AttackerOptions,
    Classes,
    Jobs,
    Kind,
    LayoutOptions,
    MinAccuracy,
    OutputPath,
    Running,
    RunningOptions,
    TablePath,
    TimeLimit,
    Training,
    TrainingOptions,
)
from unswayed.files.layout import Layout
lazy from unswayed.cli import (
    attacking,
    auditing,
    fitting,
    pinning,
    predicting,
    reproducing,
    verifying,
)

app = App(
    name="unswayed",
    help="""Train classifiers on tables, and prove row by row that attacks cannot sway them.

Tables may be CSV, TSV, Excel, Parquet, ARFF or LIBSVM files; `-` is standard input.

    unswayed demo
    unswayed audit payments.csv --target fraud --epsilon 5%
    unswayed fit payments.csv --target fraud --epsilon 5% --output model.npz
    unswayed predict model.npz today.csv
""",
    version=lambda: unswayed.__version__,
    default_parameter=Parameter(negative=(), show_default=False),
    group_arguments=Group("Arguments", sort_key=-1),
    group_parameters=Group("Options", sort_key=0),
)


@app.command(sort_key=0)
def demo(
    *,
    report: OutputPath | None = None,
    time_limit: TimeLimit = 1.0,
    attacker: AttackerOptions = Attacker(),
    training: TrainingOptions = Training(),
    running: RunningOptions = Running(),
) -> Exit:
    """Audit a real data set that ships with scikit-learn.

    The threat is --epsilon 10% unless you give another.

        unswayed demo
        unswayed demo --poison 1% --report demo.html

    Parameters
    ----------
    report
        Also write a self-contained HTML report.
    """
    return auditing.demo(report, time_limit, attacker, training, running)


@app.command(sort_key=1)
def audit(
    table: TablePath,
    /,
    *,
    target: str | None = None,
    test: TablePath | None = None,
    report: OutputPath | None = None,
    write_spec: OutputPath | None = None,
    spec: Path | None = None,
    classes: Classes = None,
    min_accuracy: MinAccuracy = None,
    time_limit: TimeLimit = 1.0,
    attacker: AttackerOptions = Attacker(),
    training: TrainingOptions = Training(),
    layout: LayoutOptions = Layout(),
    running: RunningOptions = Running(),
) -> Exit:
    """Compare an ordinary model with robust ones on your table.

    Trains each, proves what it can on test rows, and shows attacks on the ordinary one.

        unswayed audit payments.csv --target fraud --epsilon 5% --report audit.html
        unswayed audit urls.xlsx --target label --threat phishing.toml --poison 1%

    Parameters
    ----------
    table
        Labelled rows.
    target
        The column of labels: its name, its number, or "last".
    test
        Labelled rows to test on. By default, a fifth of the table is set aside.
    report
        Also write a self-contained HTML report.
    write_spec
        Also write the columns, classes, dialect, threat and poison budget to this TOML file, for
        you to check and to pass to fit.
    spec
        Take those from this file.
    classes
        All the labels there are, separated by commas.
    """
    files = auditing.Files(table, test, report, write_spec)
    pins = pinning.Pins(target, classes, spec)
    return auditing.audit(
        files, pins, min_accuracy, time_limit, attacker, training, layout, running
    )


@app.command(sort_key=2)
def fit(
    table: TablePath,
    /,
    *,
    target: str | None = None,
    output: OutputPath,
    spec: Path | None = None,
    classes: Classes = None,
    id: str | None = None,
    attacker: AttackerOptions = Attacker(),
    training: TrainingOptions = Training(),
    layout: LayoutOptions = Layout(),
    running: RunningOptions = Running(),
) -> Exit:
    """Train a model on all of a table, and save it.

    The file holds the threat too, so predict needs nothing else.

        unswayed fit payments.csv --target fraud --epsilon 5% --output model.npz
        unswayed fit payments.csv --target fraud --poison 25 --output model.npz
        unswayed fit payments.csv --spec payments.toml --output model.npz

    Parameters
    ----------
    table
        Labelled rows.
    target
        The column of labels: its name, its number, or "last".
    output
        The model file to write.
    spec
        A TOML file, as audit --write-spec writes it, that pins the target, columns, classes,
        dialect, threat and poison budget.
    classes
        All the labels there are, separated by commas.
    id
        A column that identifies rows, and is not learnt from.
    """
    pins = pinning.Pins(target, classes, spec)
    return fitting.fit(table, pins, output, id, attacker, training, layout, running)


@app.command(sort_key=3)
def predict(
    model: Path,
    table: TablePath,
    /,
    *,
    output: OutputPath | None = None,
    id: str | None = None,
    index_base: IndexBase = None,
    time_limit: TimeLimit = 1.0,
    layout: LayoutOptions = Layout(),
    running: RunningOptions = Running(),
) -> Exit:
    """Write each row's prediction, verdict and poison radius as CSV.

    Columns are matched by name, and the table may be larger than memory.

        unswayed predict model.npz today.csv --id payment > scored.csv

    Parameters
    ----------
    model
        A file from fit.
    table
        Rows to classify.
    output
        Write to this file, not to standard output.
    id
        A column to copy to the output.
    """
    return predicting.predict(model, table, output, id, index_base, time_limit, layout, running)


@app.command(sort_key=4)
def verify(
    model: Path,
    table: TablePath,
    /,
    *,
    target: str | None = None,
    classes: Classes = None,
    witnesses: OutputPath | None = None,
    output: OutputPath | None = None,
    id: str | None = None,
    min_accuracy: MinAccuracy = None,
    time_limit: TimeLimit = 1.0,
    attacker: AttackerOptions = Attacker(),
    conventions: ConventionOptions = Conventions(),
    layout: LayoutOptions = Layout(),
    running: RunningOptions = Running(),
) -> Exit:
    """Prove or break a saved model's answers: ours, XGBoost's or LightGBM's.

    Our models are held to the threat they were trained against, unless you give another.

        unswayed verify model.npz test.csv --target fraud --min-accuracy 90%
        unswayed verify xgboost.json test.csv --epsilon 2% --witnesses attacks.csv

    Parameters
    ----------
    model
        A file from fit, or from XGBoost's or LightGBM's save_model.
    table
        Rows to verify.
    target
        The column of labels. Without it, verdicts are about the model's own predictions.
    classes
        The labels of a booster's classes 0, 1 and so on, separated by commas.
    witnesses
        Write each attacked row, as the attacker would send it, to this CSV file.
    output
        Write each row's prediction, verdict and poison radius to this CSV file.
    id
        A column to copy to those files.
    """
    files = verifying.Files(model, table, output, witnesses)
    return verifying.verify(
        files, target, classes, id, min_accuracy, time_limit, attacker, conventions, layout, running
    )


@app.command(sort_key=5)
def attack(
    table: TablePath,
    /,
    *,
    target: str,
    row: int,
    test: TablePath | None = None,
    model: Path | None = None,
    kind: tuple[Kind, ...] = (),
    output: OutputPath | None = None,
    attacker: AttackerOptions = Attacker(),
    training: TrainingOptions = Training(),
    layout: LayoutOptions = Layout(),
    running: RunningOptions = Running(),
) -> Exit:
    """Poison the training table until one row's prediction changes, and write the rows used.

    The victim is a forest, unless --learner or --model names another. The attack may spend
    --poison rows, by default 10%. With a threat, it may also stamp a trigger on the row.

        unswayed attack payments.csv --target fraud --row 57 --output poison.csv
        unswayed attack payments.csv --target fraud --test today.csv --row 2 --model model.npz

    Parameters
    ----------
    table
        Labelled training rows.
    target
        The column of labels: its name, its number, or "last".
    row
        The row to attack, numbered as an editor or a spreadsheet shows it. It is left out of
        training.
    test
        Take the row from this table. It needs no labels.
    model
        Attack models that are trained as this file from fit was.
    kind
        Try only this kind of poisoning. Repeat the option for several.
    output
        Write the rows to this CSV file, not to standard output.
    """
    files = attacking.Files(table, test, model, output)
    return attacking.attack(files, target, row, kind, attacker, training, layout, running)


@app.command(sort_key=6)
def reproduce(
    *names: str, output: Path, quick: bool = False, json: bool = False, jobs: Jobs = None
) -> Exit:
    """Rerun the experiments behind the theory, and say whether each result held.

        unswayed reproduce --output results --quick
        unswayed reproduce coins --output results

    Parameters
    ----------
    names
        The experiments to run; by default all. An unknown name gets the list.
    output
        A folder for each experiment's figure, table and checks.
    quick
        Use smaller samples.
    json
        Print the result as JSON.
    jobs
        Experiments to run at once. By default, one for each core.
    """
    return reproducing.reproduce(names, output, quick, json, jobs)
