"""Why a block cannot run as it is cut."""

import ast
from dataclasses import dataclass

from tf2migrate.analysis.trace import Refusal, Site
from tf2migrate.plan.plan import Block


@dataclass
class Obstacle:
    """Setup must take over `site`, or part of the block. With no `message`, it need not."""

    block: Block
    message: str
    site: Site | None = None
    culprit: ast.AST | None = None  # The part of the block's own code that is to blame.
    is_in_operand: bool = False  # It may lie in what the block is handed, rather than in its ops.

    def refusal(self) -> Refusal:
        span = self.site.span if self.site else self.block.source.span(self.block.parts[0])
        return Refusal(
            span,
            f"This code {self.message}, and cannot be taken apart. Give that a statement of its "
            "own, outside any function that a library calls, and pass in or return what is needed.",
        )
