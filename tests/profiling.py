"""Shows which of torch's kernels a computation really used."""

import torch


def operators(work):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        work()
    return {event.name for event in profile.events()}
