"""Words that are known to be whole, which tells a line that ends after one from a line that was cut."""

_COMMON = """
a about admission admit admitted after again all allocate already also an and another any anything are as assign at
available back be because been before both but by call calling can cannot capacity card cards characters cluster cohort
connection container context controller could couldn create created deadline deleted devices did didn do does doesn
down due each endpoints error even every exceeded exist failed first flavor flavors for forbidden found from get gets
gpu gpus had has have healthy hour hours how i if image in insufficient internal into invalid is it its job jobs just
keep kubelet kubernetes label last leader left like limit looks machine main match maximum minutes missing more
must my name namespace needed never new no node nodes not nothing now nvidia of off on once one only or other our out
over pending pod pods preemption queue quota ready refused rejected request resource restart run running runs same
says scheduler server service set should since so some start still stuck taint than that the their them then there
they this three time to two unavailable unhealthy until untolerated unused up upgrade us value version waiting was we
webhook were what when which while why will with without worker workload workloads would you
"""
_TITLES = """
ADMITTED AGE ALLOWED AVAILABLE CHART CLUSTERQUEUE COHORT COMPLETED COMPLETIONS DURATION FINISHED IN IP NAME NAMESPACE
NODE PENDING QUEUE READY RESERVED RESTARTS REVISION ROLES STATUS UPDATED VERSION WORKLOADS
"""
COMMON_WORDS = frozenset(_COMMON.split())
TITLES = frozenset(_TITLES.split())
