"""The order and the odds of the variations."""

from collections.abc import Iterator, Sequence

from sonomap.imaging.boneskin.network.samples import anatomy
from sonomap.imaging.boneskin.network.samples.framing import reframed
from sonomap.imaging.boneskin.network.samples.sample import Sample, Source
from sonomap.imaging.boneskin.network.samples.scanner import rescan
from sonomap.imaging.boneskin.network.samples.shapes import Random


def samples(sources: Sequence[Source], synthetic_bone: float, random: Random) -> Iterator[Sample]:
    """`synthetic_bone` is how often a bone is painted into a scan that has none."""
    while True:
        for index in random.permutation(len(sources)):
            source = sources[index]
            sample = reframed(source, random)
            if random.random() < synthetic_bone * (0.3 if source.has_bone else 1):
                anatomy.add_bone(sample, random)
            if random.random() < 0.3:
                anatomy.add_fascia(sample, random)
            if random.random() < 0.4:
                anatomy.add_haze(sample, random)
            rescan(sample, random)
            yield sample
