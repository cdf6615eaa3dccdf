"""Compare maps with held-out training polygons, with reference data or with a probability sample."""

from rsclass.accuracy.result import Assessment
from rsclass.assessment.held_out import held_out_assessment
from rsclass.assessment.reference import assess, assess_maps, open_reference, shares_field

__all__ = ["Assessment", "assess", "assess_maps", "held_out_assessment", "open_reference", "shares_field"]
