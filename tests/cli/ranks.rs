//! Jobs of several processes, under Open MPI's `mpirun`.

use crate::scratch::{Scratch, assert_fails};

#[test]
#[cfg(not(feature = "mpi"))]
fn without_mpi_a_rank_of_several_is_refused() {
    let scratch = Scratch::new();
    for variable in ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"] {
        let run = |count| {
            scratch.command("train --config small.toml").env(variable, count).output().unwrap()
        };
        assert_fails(&run("2"), 2, &format!("{variable} says that this is one of 2 ranks"));
        assert!(scratch.command("data list").env(variable, "2").output().unwrap().status.success());
        assert!(run("1").status.success());
    }
}

#[cfg(feature = "mpi")]
mod mpi {
    use super::*;
    use crate::graph_files::write_people;
    use crate::runs::checkpoints;
    use crate::scratch::{number, set, text, without_split};
    use std::process::{Command, Stdio};

    #[test]
    fn every_task_takes_the_steps_of_one_process() {
        crate::devices::steps_agree("mpi");
        crate::sampling::workers_take_the_same_steps(&Scratch::new(), "mpi");
        crate::temporal::workers_agree(&Scratch::new(), "mpi");
    }

    #[test]
    fn one_rank_reports_what_one_process_would() {
        let scratch = Scratch::new();
        write_people(&scratch, "people");
        for (run, config, question) in [
            ("a", "small.toml", "--split test"),
            ("b", "sage-sampled --data people", ""),
            ("c", "gin --set train.steps=5", ""),
        ] {
            let json = |line: &str| {
                let output = scratch.mpirun(3, &format!("{line} --json")).output().unwrap();
                serde_json::from_slice::<serde_json::Value>(&output.stdout)
                    .unwrap_or_else(|_| panic!("{}", text(&output.stderr)))
            };
            let report = json(&format!("train --config {config} --out {run}"));
            assert!(number(&report["bytes_sent"]) > 0.0);
            assert_eq!(scratch.metrics(run), report["test"]);
            assert_eq!(without_split(json(&format!("evaluate {run}"))), report["test"]);
            json(&format!("predict {run} {question} --out {run}.csv"));
            assert_eq!(
                scratch.read(&format!("{run}.csv")).lines().count() - 1,
                crate::networks::rows(&scratch.json(&format!("predict {run} {question}"))).len()
            );
        }
    }

    /// Two ranks with flags of their own.
    fn pair(scratch: &Scratch, line: &str, [first, second]: [&str; 2]) -> Command {
        let mut command = scratch.mpirun(1, &format!("{line} {first}"));
        command
            .args([":", "-n", "1", env!("CARGO_BIN_EXE_graphburn")])
            .args(format!("{line} {second} --backend cpu").split_whitespace());
        command
    }

    #[test]
    fn a_rank_needs_only_its_own_part_and_must_not_differ() {
        let scratch = Scratch::new();
        write_people(&scratch, "people");
        for (own, other) in [(0, 1), (1, 0)] {
            scratch.succeeds(&format!("data partition people --parts 2 --out on-{own}"));
            std::fs::remove_dir_all(scratch.path(&format!("on-{own}/part-{other}"))).unwrap();
        }
        let run = |flags| {
            pair(&scratch, "train --config sage-sampled --set train.epochs=2", flags)
                .output()
                .unwrap()
        };
        let output = run(["--data on-0", "--data on-1"]);
        assert!(output.status.success(), "{}", text(&output.stderr));
        assert_fails(&run(["--data on-0", "--data on-0"]), 2, "rank 1: ");
        assert_fails(
            &run(["--data on-0", "--data on-1 --set seed=1"]),
            2,
            "seed is 0 on rank 0 and 1 on rank 1",
        );
        scratch.write("people/edges.csv", scratch.read("people/edges.csv") + "p 001,p 002\n");
        assert_fails(&run(["--data on-0", "--data people"]), 2, "the ranks have different data");
    }

    /// Kills a job of two ranks after its first checkpoint, and leaves a copy of that run in `moved`.
    fn kill_and_resume(
        scratch: &Scratch,
        launch: impl Fn(&str) -> Command,
        kill: impl Fn(u32) -> String,
    ) {
        write_people(scratch, "people");
        let keys = set(
            "data.features=none train.epochs=150 train.batch_size=12 model.dim=8 train.checkpoint_every=20 eval.enabled=false",
        );
        let train = |run: &str| {
            launch(&format!(
                "train --config sage-sampled --data people --out {run} --resume {keys}"
            ))
        };
        succeed(&mut train("unbroken"));

        let mut job = train("run").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while checkpoints(scratch, "run").is_empty() && job.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        shell(&kill(job.id()));
        assert!(!job.wait().unwrap().success());
        crate::formats::copy(&scratch.path("run"), scratch, "moved");
        succeed(&mut train("run"));
        assert_eq!(scratch.snapshot("run"), scratch.snapshot("unbroken"));
    }

    fn succeed(command: &mut Command) {
        let output = command.output().unwrap();
        assert!(output.status.success(), "{command:?}: {}", text(&output.stderr));
    }

    fn shell(script: &str) {
        succeed(Command::new("sh").args(["-ec", script]));
    }

    #[test]
    fn a_signal_through_mpirun_saves_the_step_that_it_stops_at() {
        let scratch = Scratch::new();
        let keys = set("train.steps=100000000 eval.patience=0");
        let mut train = scratch.mpirun(2, &format!("train --config small.toml --out run {keys}"));
        let mut job = train.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        while checkpoints(&scratch, "run").is_empty() && job.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        shell(&format!("kill -USR1 {}", job.id()));
        crate::runs::assert_saves_and_stops(&scratch, job);
    }

    #[test]
    fn a_killed_rank_ends_the_job_and_the_run_resumes() {
        let scratch = Scratch::new();
        let newest_child = |mpirun| format!("pkill -KILL -n -P {mpirun}");
        kill_and_resume(&scratch, |line| scratch.mpirun(2, line), newest_child);
        succeed(&mut scratch.mpirun(3, "train --out moved --resume"));
        let loss =
            |run: &str| number(&scratch.json(&format!("train --out {run} --resume"))["loss"]);
        assert!((loss("moved") / loss("unbroken") - 1.0).abs() < 0.01);
    }

    /// Two network namespaces with a virtual cable between them, and no other link.
    struct Hosts([String; 2]);

    impl Hosts {
        fn new() -> Self {
            let hosts =
                Self(["a", "b"].map(|side| format!("graphburn-{}-{side}", std::process::id())));
            let [a, b] = &hosts.0;
            shell(&format!(
                "ip netns add {a}; ip netns add {b}; ip -n {a} link add cable type veth peer name cable netns {b}"
            ));
            for (host, number) in [(a, 1), (b, 2)] {
                shell(&format!(
                    "ip -n {host} addr add 10.0.0.{number}/24 dev cable; ip -n {host} link set cable up; ip -n {host} link set lo up"
                ));
            }
            hosts
        }
    }

    impl Drop for Hosts {
        fn drop(&mut self) {
            self.0
                .iter()
                .for_each(|host| _ = Command::new("ip").args(["netns", "del", host]).status());
        }
    }

    #[test]
    #[ignore = "needs root, for network namespaces"]
    fn a_job_on_two_hosts_is_killed_on_one_and_resumes() {
        let scratch = Scratch::new();
        let hosts = Hosts::new();
        let [a, b] = &hosts.0;
        // In place of ssh.
        scratch.write(
            "agent",
            format!("shift; exec ip netns exec {b} unshare --uts sh -c \"hostname {b}; $*\""),
        );
        let launcher = format!(
            "ip netns exec {a} mpirun --host 10.0.0.1,10.0.0.2 --mca btl self,tcp --mca plm_rsh_agent 'sh {}'",
            scratch.path("agent").display()
        );
        kill_and_resume(
            &scratch,
            |line| scratch.launched(&launcher, 2, line),
            |_| format!("kill -KILL $(ip netns pids {b})"),
        );
        let received = format!("ip netns exec {b} cat /sys/class/net/cable/statistics/rx_bytes");
        shell(&format!("test $({received}) -gt 1000000"));
    }
}
