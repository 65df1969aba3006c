"""Draw the README's chart from the first table of docs/speed.md: `python -m benchmarks.chart`."""

from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"


def main() -> None:
    table = (DOCS / "speed.md").read_text("utf-8").split("## The main kinds")[1].split("\n\n")[2]
    rows = [line.split(" | ") for line in table.splitlines() if line.startswith("| ")][1:]
    ratios = [float(row[4].removesuffix("x")) for row in rows]
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh([row[0].removeprefix("| ") for row in rows], ratios, color="#2b6cb0")
    axes.bar_label(bars, [f"{row[4]}  {row[2]}" for row in rows], padding=4, fontsize=9)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlabel="times as fast as the fastest peer", xlim=(0, 1.35 * max(ratios)))
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images" / "speed.png", dpi=110)


if __name__ == "__main__":
    main()
