"""A model in words."""

from rsclass.model.trained import Model
from rsclass.phrases import fields_read, listing


def summary(model: Model) -> str:
    """For the analyst: the samples, the parameters and what the reduction did."""
    made, chosen = model.provenance, model.parameters
    width = max(len(name) for name in (*made.counts, "class"))
    lines = [f"{'class':<{width}}  polygons  samples"]
    lines += [
        f"{name:<{width}}  {count.features:>8,}  {made.samples.get(name, 0):>7,}"
        for name, count in made.counts.items()
    ]
    lines += fields_read(made.label_fields)
    tuned = f" ({' and '.join(chosen.tuned)} tuned on whole-polygon folds)" if chosen.tuned else ""
    lines += ["", f"Model: {_classifier(model)}{tuned}, on {len(model.recipe.names)} features."]
    if logged := _logged(model):
        lines.append(f"Taken as logarithms, since their noise grows with their level: {logged}.")
    return "\n".join([*lines, reduction(model)])


def method(model: Model) -> str:
    """For the client: how the pixels were classified."""
    made, recipe = model.provenance, model.recipe
    features = [f"{len(recipe.bands)} bands", *(index.upper() for index in recipe.indices)]
    if recipe.margin:
        features.append(f"each band's mean over {recipe.context} x {recipe.context} pixels")
    if logged := _logged(model):
        features[-1] += f" (as logarithms: {logged})"
    text = (
        f"Each pixel was classified from {', '.join(features)}, by {_classifier(model, short=False)}. "
        f"It was trained on {sum(made.samples.values()):,} pixels from {made.polygons:,} labelled polygons "
        f"or points in {len(model.legend)} classes"
    )
    if not model.parameters.repair and model.parameters.classifier != "nearest-seed":
        text += f", reduced to {made.kept:,} ({model.parameters.reducer})"
    if model.parameters.tuned:
        text += ", with its parameters chosen by holding out whole polygons"
    return text + "."


def _logged(model: Model) -> str:
    offsets = zip(model.recipe.names, model.recipe.log_offsets, strict=False)
    return listing(name for name, offset in offsets if offset)


def _classifier(model: Model, short: bool = True) -> str:
    chosen = model.parameters
    if chosen.classifier == "nearest-seed":
        return "the nearest seed"
    kernel, values = "RBF" if chosen.gamma else "linear", f"C={chosen.C:g}"
    values += f", gamma={chosen.gamma:g}" if chosen.gamma else ""
    values += ", class weights" if chosen.class_weight else ""
    planes = " along a tree of classes" if chosen.classifier == "mst-planes" else ""
    if short:
        return f"{kernel} SVM{planes}, {values}"
    return f"a support vector machine{planes} ({kernel} kernel, {values})"


def reduction(model: Model) -> str:
    """How many samples the reduction kept and the repair needed."""
    made, chosen = model.provenance, model.parameters
    total = sum(made.samples.values())
    if chosen.classifier == "nearest-seed":
        return f"Of {total:,} samples, {made.kept:,} are seeds."
    kept = f"Of {total:,} samples the reduction ({chosen.reducer}) kept {made.kept:,}"
    if chosen.repair:
        kept += f" as a start, and the repair needed {made.needed:,}"
    return f"{kept}{'' if chosen.repair else ', with no repair'}; {made.support:,} are support vectors."
