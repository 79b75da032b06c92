"""The budget figures as Ax analysis cards."""

from ax.adapter.base import Adapter
from ax.analysis.analysis import Analysis
from ax.analysis.plotly.plotly_analysis import create_plotly_analysis_card
from ax.core.analysis_card import AnalysisCardBase, AnalysisCardGroup
from ax.core.experiment import Experiment
from ax.generation_strategy.generation_strategy import GenerationStrategy

from botorch_ckb.analysis.plots import CAPTIONS, build_figures
from botorch_ckb.analysis.status import build_status_table
from botorch_ckb.ax.sources import read_experiment


class BudgetAnalysis(Analysis):
    """The figures of `budget_figures` as Ax analysis cards, each with the status table.

    Example:
        >>> client.compute_analyses([BudgetAnalysis()])
    """

    def validate_applicable_state(
        self,
        experiment: Experiment | None = None,
        generation_strategy: GenerationStrategy | None = None,
        adapter: Adapter | None = None,
    ) -> str | None:
        return "BudgetAnalysis needs an experiment." if experiment is None else None

    def compute(
        self,
        experiment: Experiment | None = None,
        generation_strategy: GenerationStrategy | None = None,
        adapter: Adapter | None = None,
    ) -> AnalysisCardBase:
        if experiment is None:
            raise ValueError(self.validate_applicable_state())
        state = read_experiment(experiment, generation_strategy)
        table = build_status_table(state.study).reset_index()
        cards = [
            create_plotly_analysis_card(f"Budget{name.title()}", *CAPTIONS[name], table, figure)
            for name, figure in build_figures(state.study, state.output_format).items()
        ]
        return AnalysisCardGroup(
            name=type(self).__name__,
            title="Budgets",
            subtitle="Mean costs against their bounds, and the objective.",
            children=cards,
        )
