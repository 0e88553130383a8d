"""What becomes of an order, or of a task that has none, when its step is over."""

from collections.abc import Mapping

from stepwell.api import backstage
from stepwell.api.job import Job
from stepwell_plugins.jobscheduler.running.task import Result
from stepwell_plugins.jobscheduler.spec import FILE_PATH, ORDER_NOTE, Command, JobSpec, Standing, route_to
from stepwell_plugins.jobscheduler.spooler.order import Order
from stepwell_plugins.jobscheduler.spooler.session import Session


def holds_on_arrival(job: Job) -> bool:
    """The step before has suspended the order."""
    if not (standing := backstage.read_note(job, ORDER_NOTE, Standing)).suspended:
        return False
    standing.suspended = False
    backstage.write_note(job, ORDER_NOTE, standing)
    job.hold()
    return True


def state_for_exit_code(session: Session, result: Result) -> str | None:
    if not (session.node and session.node.return_codes) or (result.ok is None and not session.exit_code):
        return None
    code = session.exit_code or int(not result.ok)
    return next((state for lowest, highest, state in session.node.return_codes if lowest <= code <= highest), None)


def commands_for(job: JobSpec, exit_code: int) -> list[str]:
    """An exact code beats `signal`, and that beats `error`."""
    general = ["success"] if exit_code == 0 else ["signal", "error"] if exit_code < 0 else ["error"]
    for wanted in (str(exit_code), *general):
        if found := [commands for codes, commands in job.commands if wanted in codes]:
            return found
    return []


def settle_order(session: Session, order: Order, result: Result, coded_state: str | None, errors: int) -> None:
    job, node, standing = session.step.job, session.node, order._standing
    assert job
    assert node
    cause = result.cause or session.error or "failed"
    if session.error and (result.ok is not False or session.error != cause):
        session.step.logger.error(session.error)
    stops = bool(session.error) and _stop_job(session, errors)
    state = order._assigned_state
    if state is None and not order._is_set_back:
        state = coded_state
    stays = result.ok is None and stops and state is None and not order._is_set_back
    fails = not result.ok and state is None and not stays
    standing.setbacks += fails and node.on_error == "setback"
    is_set_back = state is None and (order._is_set_back or (fails and node.on_error == "setback"))
    setbacks = standing.setbacks
    waits = is_set_back and setbacks <= session.job.most_setbacks
    if not (waits or stays):
        standing.setbacks = 0
    suspends = fails and not is_set_back and node.on_error == "suspend"
    standing.suspended &= not suspends
    order.params._update(order._displaced)
    order._store()

    if order._is_removed:
        _end_here(job)
    elif waits:
        job.retry(f"setback {setbacks}" + f": {cause}" * fails, _delay_for(session.job.setback_delays, setbacks, 0.0))
    elif suspends:
        session.step.logger.error(f"{cause}; the order is suspended until `stepwell retry`")
        job.hold()
    elif stays:
        return
    elif state is not None:
        job.send(_route(session, state, bool(result.ok) or coded_state is not None))
    elif standing.end_state == node.state and not (_error_state_ends(session) and (fails or is_set_back)):
        if fails:
            session.step.logger.error(cause)
        _end_here(job)
    elif is_set_back:
        job.fail(f"given up after {session.job.most_setbacks} setbacks" + f": {cause}" * fails)
    elif fails:
        job.fail(cause)
    elif backstage.fate_of(job) is None:  # a replacement may have sent it
        job.send()


def settle_task(session: Session, errors: int) -> None:
    job, entry = session.step.job, session.job.entry
    assert job
    if not session.error:
        if session.repeat and entry.flow:
            session.send(entry.flow, Command(at=session.environment.now() + session.repeat))
    elif (delay := _delay_for(session.job.error_delays, errors, 0.0)) is not None and session.job.error_delays:
        job.retry(session.error, delay)
    else:
        _stop_job(session, errors)
        job.fail(session.error)


def _stop_job(session: Session, errors: int) -> bool:
    if not (session.job.stop_on_error or session.job.error_delays):
        return False
    seconds = _delay_for(session.job.error_delays, errors, 0.0) if session.job.error_delays else None
    session.step.halt(session.error or "", seconds)
    return True


def _delay_for[Delay](delays: Mapping[int, Delay], count: int, below_first: Delay) -> Delay:
    listed = [each for each in delays if each <= count]
    return delays[max(listed)] if listed else below_first


def _route(session: Session, state: str, ok: bool) -> str:
    node = session.node
    assert node
    if node.outer_state is None:
        return route_to(state)
    if not ok and node.outer_error_state and session.catalog.chains[node.chain.lower()].node(state).is_end:
        return route_to(node.outer_error_state)
    return route_to(f"{node.outer_state}/{state}")


def _error_state_ends(session: Session) -> bool:
    assert session.node
    chain = session.catalog.chains[session.node.chain.lower()]
    error_state = chain.node(session.node.state).error_state
    return error_state is None or chain.node(error_state).is_end


def _end_here(job: Job) -> None:
    if job.path and job.path != job.get(FILE_PATH):
        job.fail("the order ends here, and its submitted file has nowhere to go")
    else:
        job.send_to_null()
