"""Land-cover maps from training polygons: the exact SVM, with an honest accuracy figure."""

import lazy_loader

__version__ = "0.2.0"

# Imported on first use: scikit-learn and geopandas take longer to load than a small scene to classify.
# After a change here, run docs/make_reference.py, which writes __init__.pyi for editors and mypy.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    ["demo", "inspection", "progress", "reduction"],
    {
        "accuracy.assessment": ["Assessment"],
        "errors": ["Cancelled", "RsclassError"],
        "jobs.assess": ["assess", "save_report"],
        "jobs.batch.job": ["batch"],
        "jobs.change": ["change"],
        "jobs.classify": ["classify"],
        "jobs.compare.job": ["compare"],
        "jobs.composite": ["composite"],
        "jobs.export": ["export"],
        "jobs.inspect": ["inspect"],
        "jobs.mosaic": ["mosaic"],
        "jobs.run": ["run"],
        "jobs.sample": ["sample"],
        "jobs.suggest": ["suggest"],
        "jobs.train": ["extract_samples", "train"],
        "jobs.workbench.bench": ["Workbench"],
        "labels.samples": ["Samples"],
        "training.estimator": ["MultiseedSVC"],
        "training.model": ["Model", "load_model"],
    },
)
