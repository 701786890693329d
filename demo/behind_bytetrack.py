"""Give ByteTrack's tracks identities that last: python behind_bytetrack.py MODEL SOURCE

It needs Roboflow's tracker: pip install trackers
"""

import sys

from supervision import Detections
from trackers import ByteTrackTracker

from lssl_edge import Reidentifier, read_footage


def main(model: str, source: str) -> None:
    tracker = ByteTrackTracker()
    people: dict[int, int] = {}  # for each of ByteTrack's ids, whom it showed last
    with Reidentifier(model) as reidentifier:
        for view in read_footage([source]):  # or your own frames, with any detector's boxes
            frame = view.frame
            tracked = tracker.update(Detections(view.boxes_xyxy, confidence=view.scores))
            results = reidentifier.update(
                frame.image_bgr,
                tracked.xyxy,
                tracked.tracker_id,  # -1 for a box that is not yet a track
                camera=frame.camera,
                time_s=frame.time_s,
            )
            for track_id, result in zip(tracked.tracker_id, results, strict=True):
                if track_id >= 0 and result.person is not None:
                    people[track_id] = result.person
        for track_id, person in people.items():
            print(f"track {track_id}: person {reidentifier.gallery.resolve(person)}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
