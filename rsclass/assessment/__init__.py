"""Compare maps with held-out training polygons, with reference data or with a probability sample."""

from rsclass.accuracy.result import Assessment
from rsclass.assessment.held_out import held_out_assessment
from rsclass.assessment.reference import assess, assess_maps, has_field, open_reference

__all__ = ["Assessment", "assess", "assess_maps", "has_field", "held_out_assessment", "open_reference"]
