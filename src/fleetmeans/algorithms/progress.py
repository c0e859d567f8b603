"""What a fit tells its caller as it goes."""


class Progress:
    """Ignores every report. Subclasses show them."""

    def run_began(self, run: int, n_runs: int, max_iter: int) -> None:
        """`run` counts from 0."""

    def seeded(self, n_seeds: int, n_clusters: int) -> None:
        pass

    def iterated(self, iteration: int, inertia: float, n_moved: int) -> None:
        """`iteration` counts from 0."""

    def stepped(self, n_steps: int, mean_square: float) -> None:
        """In place of `iterated` in a mini-batch fit, where `max_iter` above counts steps."""

    def run_ended(self, n_iter: int, inertia: float, converged: bool) -> None:
        pass


SILENT = Progress()


class PrintedProgress(Progress):
    """A line for each iteration, on standard output."""

    def run_began(self, run: int, n_runs: int, max_iter: int) -> None:
        if n_runs > 1:
            print(f"Run {run + 1} of {n_runs}", flush=True)

    def seeded(self, n_seeds: int, n_clusters: int) -> None:
        if n_seeds == n_clusters:
            print("Initialization complete", flush=True)

    def iterated(self, iteration: int, inertia: float, n_moved: int) -> None:
        print(f"Iteration {iteration}, inertia {inertia}, {n_moved} labels changed.", flush=True)

    def stepped(self, n_steps: int, mean_square: float) -> None:
        print(f"Minibatch step {n_steps}, smoothed mean inertia {mean_square}.", flush=True)

    def run_ended(self, n_iter: int, inertia: float, converged: bool) -> None:
        ending = "Converged" if converged else "Stopped"
        print(f"{ending} at iteration {n_iter - 1}, inertia {inertia}.", flush=True)
