"""Follows one file, a poll at a time."""

from trainwatch.core.config.options import ReadOptions
from trainwatch.core.discovery.grouping import Grouper
from trainwatch.core.discovery.targets import Target
from trainwatch.core.ingest.follower import LogFollower, ReadMode
from trainwatch.core.live.snapshot_builder import SnapshotBuilder
from trainwatch.core.sources.files import LOCAL
from trainwatch.core.sources.location import Location


class Clock:
    """Stands in for the time, so that grace periods need no waiting."""

    now = 0.0

    def __call__(self):
        return self.now


class SpiedFiles:
    """Real files, seen through a file system that counts its use, and can misreport or fail."""

    local, address, entries = True, staticmethod(LOCAL.address), staticmethod(LOCAL.entries)

    def __init__(self):
        self.stale_size = self.error = None
        self.open_handles, self.bytes_read = [], 0

    def open(self, path):
        if self.error:
            raise self.error
        self.open_handles.append(_SpiedHandle(self, LOCAL.open(path)))
        return self.open_handles[-1]


class _SpiedHandle:
    def __init__(self, files, handle):
        self._files, self._handle = files, handle
        self.error = None

    def state(self):
        state = self._handle.state()
        return state._replace(size=self._files.stale_size or state.size)

    def read(self, offset, size):
        if self.error:
            raise self.error
        data = self._handle.read(offset, size)
        self._files.bytes_read += len(data)
        return data

    def close(self):
        self._files.open_handles.remove(self)
        self._handle.close()


class Follower:
    """`mode` has further fields of `ReadMode`. The origin "found" is that of a file in a folder."""

    def __init__(self, path, files=LOCAL, *, origin="named", options=None, live=True, **mode):
        self.clock = Clock()
        location = Location(files, str(path))
        target = Target(location.key, location, origin)
        mode = ReadMode(live=live, clock=self.clock, **mode)
        self.file = LogFollower(target, options or ReadOptions(), mode)
        self.builder = SnapshotBuilder()

    def snapshot(self, **options):
        (file,) = self.file.runs(**options)
        (job,) = Grouper().group([file]).jobs
        return self.builder.snapshot(job, {file.key: file})

    def poll(self, after=0.0):
        """Reads to the end after this many seconds, and returns the steps that have a loss."""
        self.clock.now += after
        while self.file.advance():
            pass
        self.run = self.snapshot()
        losses = self.run.series.get("train/loss")
        return losses.steps.astype(int).tolist() if losses else []

    def settle(self):
        """Polls, lets every grace period pass, and polls again."""
        self.poll()
        return self.poll(after=60)

    def close(self):
        self.file.close()
