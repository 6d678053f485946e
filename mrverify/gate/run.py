"""Verify a whole request."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from mrverify.errors import MrverifyError
from mrverify.gate.claims import commit_claim
from mrverify.gate.context import Context
from mrverify.gate.described import locate, verify_described
from mrverify.gate.description import description_claims, visible_text
from mrverify.gate.history import commits_between
from mrverify.gate.request import Request
from mrverify.gate.result import Claim, Commit, GateResult, Outcome
from mrverify.gate.verify import verify_commit
from mrverify.settings import Settings, load_settings
from mrverify.vcs import Repository

_Task = Callable[[Context], Outcome]
_TRUNCATED = "GitLab cut the description short, so a claim near its end is not seen; move it up, or give --description"


@dataclass(frozen=True)
class Policy:
    claim_all: bool = False
    strict: bool = False
    scripts_off: str = ""  # why, if scripts may not run
    jobs: int = 1
    shard: tuple[int, int] = (1, 1)


def gate(
    repo: Repository, request: Request, policy: Policy, on_step: Callable[[str], None] = lambda step: None
) -> GateResult:
    base, head = repo.resolve(request.base), repo.resolve(request.head)
    fork = repo.merge_base(base, head)
    commits = commits_between(repo, head, [base, *request.published])
    if not commits and not request.may_be_empty:
        raise MrverifyError(f"{request.head} has no commit that {request.base} lacks; check --base and --head")
    settings = load_settings(repo.snapshot(request.tip or base))
    context = Context(repo, fork, head, settings, policy.scripts_off, policy.strict)

    described = [locate(context, claim, commits) for claim in description_claims(request.description)]
    covered = {id: item.claim.detail for item in described for id in item.outcome.covers}
    blanket = _blanket_claim(request, policy, settings)
    tasks: list[_Task] = [partial(verify_described, described=item) for item in described]
    tasks += [
        partial(_commit, commit=commit, covered_by=covered.get(commit.id, ""), blanket=blanket) for commit in commits
    ]

    index, count = policy.shard
    # Commits are dealt by their own position, so that shards agree even if they saw different descriptions.
    mine = (tasks[: len(described)] if index == 1 else []) + tasks[len(described) :][index - 1 :: count]
    outcomes = [_noting_coverage(each, bool(described)) for each in _perform(context, mine, policy.jobs, on_step)]
    warnings = [_TRUNCATED] if request.truncated else []
    if not (described or blanket or any(commit_claim(commit.message) for commit in commits)):
        warnings += _misplaced_claim(request.description)
    return GateResult(fork, head, tuple(outcomes), tuple(warnings), policy.strict, policy.shard)


def _misplaced_claim(description: str) -> list[str]:
    claim = commit_claim(f"Subject\n\n{visible_text(description)}")
    if not claim or claim.kind == "malformed":
        return []
    return [f"the description says `{claim.source}`, which counts only in a commit's message; put it there"]


def _blanket_claim(request: Request, policy: Policy, settings: Settings) -> Claim | None:
    if policy.claim_all:
        return Claim("check", "--all")
    wanted = {label.casefold() for label in settings.labels}
    found = [label.strip() for label in request.labels if label.strip().casefold() in wanted]
    return Claim("check", f"label {found[0]}") if found else None


def _commit(context: Context, commit: Commit, covered_by: str, blanket: Claim | None) -> Outcome:
    claim = commit_claim(commit.message)
    if covered_by and not claim:
        return Outcome(commit, covered_by=covered_by)
    return verify_commit(context, commit, claim or blanket)


def _noting_coverage(outcome: Outcome, described: bool) -> Outcome:
    if described and outcome.status == "unclaimed":
        return replace(outcome, notes=(*outcome.notes, "not covered by the description's script"))
    return outcome


def _perform(context: Context, tasks: Sequence[_Task], jobs: int, on_step: Callable[[str], None]) -> list[Outcome]:
    def announce(done: int) -> None:
        on_step(f"Verifying {done + 1} of {len(tasks)}")

    if min(jobs, len(tasks)) < 2:
        outcomes = []
        for done, task in enumerate(tasks):
            announce(done)
            outcomes.append(task(context))
        return outcomes
    from mrverify.gate.parallel import in_parallel

    repo = context.repo
    context = replace(context, repo=Repository(repo.git, repo.objects, repo.object_format))  # without its caches
    return in_parallel([partial(task, context) for task in tasks], jobs, announce)
