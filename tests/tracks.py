"""A tracker's crops of synthetic people, as a manifest."""

import cv2
import numpy as np

from lssl_edge.synthetic.crops import render_person


def write_tracks(folder, people=40, *, timed=True):
    """Each passes the door, and the till about 40 s later. A track's id is its person's number."""
    rng, lines = np.random.default_rng(0), ["path,track,camera" + ",time" * timed]
    for person in range(people):
        time_s = 1000 + rng.uniform(0, 10 * people)
        for view, camera in enumerate(("door", "till")):
            for shot in range(2):
                name = f"{person}-{camera}-{shot}.png"
                cv2.imwrite(str(folder / name), render_person(person, view, shot))
                lines.append(f"{name},{person},{camera}" + f",{time_s + shot:.2f}" * timed)
            time_s += rng.normal(40, 2)
    (folder / "tracks.csv").write_text("\n".join(lines))
    return folder / "tracks.csv"
