"""The raw results, as kept in a JSON file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from protocol import Answer


@dataclass
class Results:
    hardware: str
    flops_per_second: float
    versions: dict[str, str] = field(default_factory=dict)
    rows: dict[str, dict[str, Answer]] = field(default_factory=dict)  # by row, then by column

    def write(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @staticmethod
    def read(path: Path) -> "Results":
        fields = json.loads(path.read_text())
        fields["rows"] = {
            name: {column: Answer(**answer) for column, answer in row.items()}
            for name, row in fields["rows"].items()
        }
        return Results(**fields)
