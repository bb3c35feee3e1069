"""The buildings ontology restated in plain Python: an oracle that shares nothing with the reasoner."""

from functools import cache
from types import SimpleNamespace

from cemap.domains.buildings.scenes import FEATURES

MAIN = ("Commercial", "Industrial", "Residential")


def classes_of(features):
    """The classes of a building with exactly these features, or None if there is no such building."""
    f = SimpleNamespace(**{name: name in features for name in FEATURES})
    kinds = {
        "Commercial": {
            "Cafe": f.Statue or f.VendingMachine,
            "Hotel": f.WallSign,
            "Restaurant": (f.Car or f.Truck) and f.Sign,
            "Store": f.Billboard,
            "MiscCommercial": f.Awning and f.Table,
        },
        "Residential": {
            "CountryHouse": f.Car and f.TiledRoof,
            "Suburban": f.Porch,
            "MiscResidential": f.TiledRoof and not (f.Awning and f.Table),
        },
        "Industrial": {
            "ConstructionSite": f.Machine,
            "PowerPlant": f.Chimney and f.Pipe,
            "WaterTreatment": f.Pipe and f.Truck,
            "MiscIndustrial": f.Truck and not f.Awning and not f.Table,
        },
    }
    main = {name for name in MAIN if any(kinds[name].values())}
    impossible = [
        len(main) > 1,
        f.Car + f.Truck + f.Machine > 1,
        f.Chimney and f.Statue,
        f.Awning and not (f.Door or f.Window),
        "Residential" in main and (f.Chimney or f.Pipe),
        "Industrial" in main and f.Table,
    ]
    return None if any(impossible) else main | {kind for name in main for kind, holds in kinds[name].items() if holds}


@cache
def possible_buildings():
    """Feature vector, as bits in the order of FEATURES, to classes."""
    found = {v: classes_of({name for bit, name in enumerate(FEATURES) if v >> bit & 1}) for v in range(2**16)}
    return {vector: classes for vector, classes in found.items() if classes is not None}
