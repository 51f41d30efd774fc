"""Pick cells out of the results of a run."""


def cells_by_case(results, backend=None):
    """Return one backend's cells by case, from the JSON of a run."""
    return {c["case"]: c for c in results["cells"] if backend in (None, c["backend"])}


def cell_of(results, case):
    [cell] = [cell for cell in results.cells if cell.case == case]
    return cell


def verdicts(results):
    return [cell.verdict for cell in results.cells]
