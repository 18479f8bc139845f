"""A frame in, the subject and the camera's turn out."""

from collections.abc import Collection, Sequence

import numpy as np

from control.arrays import Floats, Image
from control.loop import Frame, Sighting, Subject
from control.messages import Command
from control.rig import Rig
from perception.camera_motion import BackgroundTracker, turn_deg
from perception.detections import Detections, Detector, WindowDetector
from perception.eye.box_follower import BoxFollower
from perception.eye.glance import glance
from perception.eye.identity import IdentityKeeper
from perception.eye.selection import Selection, box_in_frame
from perception.eye.subject import SubjectChooser
from perception.eye.vigil import Vigil
from perception.eye.warm_up import warm_up
from perception.tracking.appearance import Appearance, load_appearance

# A subject held only weakly may be clutter, so the whole frame gets a say now and then.
DOUBTFUL_CONFIDENCE = 0.6
FIRST_PATIENCE_FRAMES, LONGEST_PATIENCE_FRAMES = 15, 120
SURER_BY = 0.15
LONGEST_BLINK_S = 0.3


class Eye:
    """Follows one identity. It looks through a window while it can, and at the whole frame when
    it must.

    Args:
        labels: Only these are followed, or whatever is seen first if none is given.
        appearance: The identity network: `plainnet`, `similarity`, an ONNX file or `none`.
    """

    def __init__(
        self,
        detector: Detector,
        rig: Rig,
        labels: Collection[str] = (),
        appearance: str | Appearance | None = "plainnet",
        aim: str = "head",
        restless_s: float | None = None,
    ) -> None:
        warm_up()
        self._detector, self._rig, self._labels = detector, rig, labels
        self._size_px = (rig.camera.width_px, rig.camera.height_px)
        self._windowed = detector if isinstance(detector, WindowDetector) else None
        self._background = BackgroundTracker()
        self._chooser = SubjectChooser(labels)
        self._keeper = IdentityKeeper(self._size_px, load_appearance(appearance))
        self._vigil = Vigil(self._size_px)
        self._follower: BoxFollower | None = None
        self._selection: Selection | None = None
        self._wanted_identity: int | None = None
        self._chosen_by_user = False
        self._frame: Frame | None = None
        self._speed = 0.0
        self._passed_last, self._frames_lost_to_pass = False, 0
        self._doubtful_frames, self._patience_frames = 0, FIRST_PATIENCE_FRAMES

    def select(self, point_px: Sequence[float]) -> None:
        """Follow the detection at this pixel of the last frame. A click on nothing is ignored."""
        self._selection = Selection(np.array([point_px, point_px], float), is_point=True)

    def select_box(self, box_px: Sequence[float]) -> None:
        """Follow what is in this box (x1, y1, x2, y2) of the last frame, or else of the first."""
        self._selection = Selection(box_in_frame(box_px, self._size_px), is_point=False)

    def select_identity(self, identity: int) -> None:
        """Follow the object that is, or will be, given this number. They count from 1 as seen."""
        self._wanted_identity, self._follower = identity, None
        self._chooser = SubjectChooser(self._labels)

    def look(self, frame: Frame, last_command: Command | None) -> Sighting:
        """What the frame shows."""
        matches = self._background.track(frame.image)
        homography = matches.homography if matches else None
        self._chooser.predict(homography, last_command.expected_px if last_command else None)
        last, whole_frame = self._chooser.last, False
        if self._follower is None or self._selection is not None:
            found, index, whole_frame = self._detect(frame, homography)
        if self._follower is not None:
            lost = self._chooser.misses > 0
            found = self._follower.find(frame.image, self._chooser.expected_px, lost)
            index = 0 if len(found) else None
        subject = self._chooser.take(found, index, self._keeper.identity)
        self._note(subject, last, frame)
        self._background.ignore(found.boxes_px)

        tilt = self._rig.tilt
        tilt_deg = (
            (last_command.tilt_us - tilt.centre_us) / tilt.us_per_deg if last_command else 0.0
        )
        turn = turn_deg(matches, self._rig.camera, tilt_deg) if matches else None
        return Sighting(subject, turn, whole_frame and self._windowed is not None)

    def _detect(
        self, frame: Frame, homography: Floats | None
    ) -> tuple[Detections, int | None, bool]:
        """The detections, the subject's among them, and whether it took the whole frame."""
        fps, before = self._rig.camera.fps, self._frame or frame
        step_s = max(round((frame.arrival_s - before.arrival_s) * fps), 1) / fps
        if self._passed_last:
            self._frames_lost_to_pass = round(min(step_s, LONGEST_BLINK_S) * fps) - 1
        found = self._glance(frame.image, homography)
        whole_frame = self._passed_last = found is None
        if found is None:
            found = self._detector.detect(frame.image)
        self._keeper.observe(found, step_s, homography, frame.image)

        index = self._selected(found, before.image, homography)
        if index is not None:
            self._begin(index, [found.labels[index]], by_user=True)
        elif self._follower is None and self._wanted_identity is None:
            index = self._newly_chosen(found) if whole_frame else None
            if index is not None:
                self._begin(index, self._labels, by_user=False)
            elif self._chooser.last is not None:
                index = self._keeper.find(found, self._chooser, frame.image)
        if index is not None:
            found = self._keeper.settle(found, index)
        return found, index, whole_frame

    def _glance(self, image: Image, homography: Floats | None) -> Detections | None:
        """What windows show, or None if the whole frame is needed."""
        if self._windowed is None or self._chooser.last is None or self._selection is not None:
            return None
        rivals, misses = self._keeper.rivals(), self._chooser.misses
        if self._vigil.can_wait(homography, misses) and not rivals:
            return glance(self._windowed, image, self._chooser, (), 0.0) or Detections.none()
        if self._doubtful_frames >= self._patience_frames:
            return None
        if misses < self._frames_lost_to_pass and not rivals:
            # A blink is likely to be over sooner than a pass would be.
            found = glance(self._windowed, image, self._chooser, (), self._speed, widen=misses > 0)
            return found or Detections.none()
        if misses:
            return None
        return glance(self._windowed, image, self._chooser, rivals, self._speed)

    def _selected(
        self, found: Detections, drawn_on: Image, homography: Floats | None
    ) -> int | None:
        """The detection that the user has chosen. A box that matches none starts the follower."""
        if (selection := self._selection) is None:
            wanted = self._wanted_identity
            return None if wanted is None else self._keeper.detection_of(wanted)
        drawn_px = selection.corners_px.ravel()
        if homography is not None:
            selection.move(homography)
        index = selection.match(found)
        if index is None and not selection.is_point:
            self._begin(None, (), by_user=True)
            self._follower = BoxFollower(drawn_on, drawn_px)
            self._chooser.expected_px = selection.corners_px.mean(axis=0)
        elif not selection.tries_left:
            self._selection = None
        return index

    def _newly_chosen(self, found: Detections) -> int | None:
        """The surest detection, if there is no subject or it does not deserve to stay one."""
        last = self._chooser.last
        if last is None or (self._keeper.given_up and not self._chosen_by_user):
            return SubjectChooser(self._labels).pick(found)
        if self._doubtful_frames < self._patience_frames:
            return None
        self._doubtful_frames = 0
        self._patience_frames = min(2 * self._patience_frames, LONGEST_PATIENCE_FRAMES)
        index = SubjectChooser(self._labels or [last.label]).pick(found)
        if index is None or index == self._keeper.detection_of(self._keeper.identity):
            return None
        return index if found.confidences[index] > last.confidence + SURER_BY else None

    def _begin(self, index: int | None, labels: Collection[str], by_user: bool) -> None:
        self._keeper.begin(index)
        self._chooser, self._chosen_by_user = SubjectChooser(labels), by_user
        self._follower = self._selection = self._wanted_identity = None
        self._doubtful_frames = 0

    def _note(self, subject: Subject | None, last: Subject | None, frame: Frame) -> None:
        self._frame = frame
        if subject is not None and last is not None:
            shift_px = np.subtract(subject.centre_px, last.centre_px)
            self._speed = float(np.hypot(*shift_px) / np.hypot(*frame.image.shape[:2]))
            # Among rivals a weak box means a crossing, and a surer one is no reason to change.
            settled = self._chosen_by_user or (self._keeper.known and self._keeper.rivals())
            doubtful = subject.confidence < DOUBTFUL_CONFIDENCE and not settled
            self._doubtful_frames = self._doubtful_frames + 1 if doubtful else 0
