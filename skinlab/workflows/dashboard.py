"""`skinlab dashboard`: a W&B view for comparing a sweep."""

from typing import Any

from skinlab.errors import UserError

COMPARED = "choices.backbone", "choices.fusion", "choices.loss", "choices.preprocessing", "image_size", "seed"
SCORES = "val/balanced_accuracy", "val/auroc_macro", "val/mcc"
CURVES = "train_loss", "val_loss", "val_balanced_accuracy", "val_auroc_macro", "lr"


def dashboard(entity: str, project: str, group: str | None) -> Any:
    """Validation scores only, so that nobody picks on test."""
    try:
        import wandb_workspaces.reports.v2 as panels
        import wandb_workspaces.workspaces as views
    except ImportError:
        raise UserError("The dashboard needs wandb-workspaces. Install skinlab's `dashboard` extra.") from None

    axes: list[Any] = [*map(panels.Config, COMPARED), panels.SummaryMetric(SCORES[0])]
    scores: list[Any] = [
        panels.ParallelCoordinatesPlot(columns=[panels.ParallelCoordinatesPlotColumn(axis) for axis in axes]),
        *(panels.BarPlot(title=score, metrics=[score]) for score in SCORES),
    ]
    curves: list[Any] = [panels.LinePlot(title=curve, x="epoch", y=[curve]) for curve in CURVES]
    return views.Workspace(
        entity=entity,
        project=project,
        name=f"skinlab {group or 'runs'}",
        sections=[
            views.Section(name="Validation scores", panels=scores, is_open=True),
            views.Section(name="Curves", panels=curves, is_open=True),
        ],
        runset_settings=views.RunsetSettings(
            filters=views.And(views.Metric("Group") == group) if group else "",
            order=[views.Ordering(views.Summary(SCORES[0]), ascending=False)],
        ),
    )


def save_dashboard(entity: str, project: str, group: str | None) -> str:
    """Returns the view's address."""
    import wandb

    view = dashboard(entity, project, group)
    try:
        if not wandb.login(prompt=False, verify=False):
            raise UserError("You are not logged in to W&B. Run `wandb login` first.")
        return view.save().url
    except wandb.Error as error:
        raise UserError(f"W&B did not take the dashboard ({error}). Check the entity, project and network.") from None
