# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The installed package, as a training loop uses it."""

import contextlib
import errno
import gc
import json
import multiprocessing
import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
import threading
import time
import unittest
from pathlib import Path

import ibpma
from host import ROOT, OnHost, add_port, write


class Links(OnHost):
    def serve(self, milliseconds, bits, errors):
        pcam = bytearray(80)
        pcam[0x37] = 0x21
        counts = b"".join(number.to_bytes(8, "big") for number in (0, milliseconds, bits, 0, 0, errors))
        statistics = counts.ljust(256, b"\0").hex()
        write(self.root, "mlx5_0", "link_registers", capabilities=pcam.hex(), statistics=statistics)

    def test_a_reader_gives_the_ratios_only_when_asked(self):
        self.serve(1000, 10**11, 100)
        self.assertEqual(ibpma.Reader(sysfs_root=self.root).snapshot()["mlx5_0/1"].link, {})
        reader = pickle.loads(pickle.dumps(ibpma.Reader(sysfs_root=self.root, link=True)))
        before = reader.snapshot()
        self.assertEqual(before["mlx5_0/1"].link["signal"]["raw_ber"], 1e-9)
        self.serve(3000, 3 * 10**11, 100)
        signal = ibpma.rates(before, reader.snapshot())["mlx5_0/1"].link["signal"]
        self.assertEqual((signal["seconds"], signal["raw_ber_below"], "raw_ber" in signal), (2, 5e-12, False))


class Choosing(OnHost):
    def setUp(self):
        super().setUp()
        for device in ("mlx5_10", "mlx4_0"):
            add_port(self.root, device)
        ports = Path(self.root, "class/infiniband/mlx4_0/ports")
        shutil.copytree(ports / "1", ports / "2")

    def chosen(self, text):
        with ibpma.measure(text, sysfs_root=self.root) as m:
            pass
        return " ".join(m)

    def test_one_string_is_read_as_nccl_reads_it(self):
        for text, expected in {
            "mlx5": "mlx5_0/1 mlx5_1/1 mlx5_10/1",
            "mlx5_1,mlx5_7": "mlx5_1/1 mlx5_10/1",
            "=mlx5_1:1, MLX4_0:2,": "mlx4_0/2 mlx5_1/1",
            "^mlx5": "mlx4_0/1 mlx4_0/2",
            "^=mlx5_1,mlx4_0:1": "mlx4_0/2 mlx5_0/1 mlx5_10/1",
            "mlx5_1:1:0": "mlx5_1/1",
            "": "mlx4_0/1 mlx4_0/2 mlx5_0/1 mlx5_1/1 mlx5_10/1",
            "mlx5_[0,10]": "mlx5_0/1 mlx5_10/1",
        }.items():
            self.assertEqual(self.chosen(text), expected, text)

    def test_a_single_name_never_means_another_adapter(self):
        self.assertEqual(list(ibpma.Reader("mlx5_1", sysfs_root=self.root).snapshot()), ["mlx5_1/1"])
        shutil.rmtree(Path(self.root, "class/infiniband/mlx5_1"))
        for text, code in {"mlx5_1": errno.ENODEV, "^mlx": errno.ENODEV, "a b,c": errno.EINVAL}.items():
            with self.assertRaises(ibpma.Error) as caught:
                self.chosen(text)
            self.assertEqual(caught.exception.errno, code, text)

    def test_a_device_stands_for_its_only_port(self):
        with ibpma.measure(sysfs_root=self.root) as m:
            write(self.root, "mlx5_1", port_xmit_data=2)
        self.assertEqual((m["MLX5_1"].tx_bytes, m["mlx4_0:2"].port.name), (8, "mlx4_0/2"))
        with self.assertRaisesRegex(KeyError, "has several ports"):
            m["mlx4_0"]


class Congestion(unittest.TestCase):
    def test_a_finding_has_its_role_and_still_unpacks_as_six(self):
        def sweep(seconds, wait):
            def port(node, guid, peer, is_switch):
                counters = {"port_xmit_wait": wait if is_switch else 0, "symbol_error": 0}
                return {
                    "node": node,
                    "guid": guid,
                    "port": 1,
                    "switch": is_switch,
                    "state": "ACTIVE",
                    "data_bits_per_second": 10**9,
                    "peer": {"guid": peer, "port": 1},
                    "counters": {name: {"value": value, "source": "mad"} for name, value in counters.items()},
                }

            ports = [port("leaf", "0x1", "0x2", True), port("gpu1 mlx5_0", "0x2", "0x1", False)]
            record = {"version": 1, "time": f"2026-01-01T00:00:0{seconds}.000Z", "time_ns": 0, "fabric": True}
            return ibpma.Snapshot.from_json(json.dumps({**record, "ports": ports}))

        (finding,) = ibpma.check(sweep(0, 0), sweep(1, 10**7)).findings
        self.assertEqual(
            (finding.kind, finding.role, finding.behind, len(finding)), ("congested", "cause", 0, 6)
        )


class Measuring(OnHost):
    def test_sums_are_exact_beyond_a_double(self):
        with ibpma.measure(sysfs_root=self.root) as m:
            write(self.root, "mlx5_0", port_xmit_data=2**60 + 1, port_rcv_data=5, port_xmit_wait=7)
            write(self.root, "mlx5_1", port_xmit_data=2, port_xmit_packets=3)
        self.assertEqual((m.tx_bytes, m.rx_bytes), (2**62 + 12, 20))
        self.assertEqual(list(m), ["mlx5_0/1", "mlx5_1/1"])
        self.assertEqual(m["MLX5_0/1"].increase("port_xmit_wait"), 7)
        self.assertEqual((m["mlx5_1/1"].tx_packets, m["mlx5_1/1"].rx_packets), (3, 0))

    def test_time_and_utilization_agree_with_the_bytes(self):
        with ibpma.measure("mlx5_0", sysfs_root=Path(self.root)) as m:
            write(self.root, "mlx5_0", port_rcv_data=1000)
            time.sleep(0.2)  # Far longer than a read, which would otherwise count as stalled.
        port = m["mlx5_0/1"]
        self.assertEqual((m.seconds, port.tx_utilization), (port.seconds, 0))
        self.assertAlmostEqual(port.rx_utilization * port.seconds * 100e9 / 8, 4000)
        self.assertIsNone(port.why_not("rx_bytes"))

    def test_one_unknown_port_makes_the_sum_unknown(self):
        write(self.root, "mlx5_1", port_xmit_data=9)
        with ibpma.measure(sysfs_root=self.root) as m:
            write(self.root, "mlx5_1", port_xmit_data=1)
        self.assertEqual((m.tx_bytes, m["mlx5_0/1"].tx_bytes), (None, 0))
        self.assertIsNone(m["mlx5_1/1"].increase("port_xmit_data"))
        self.assertEqual(m["mlx5_1/1"].why_not("tx_bytes"), "reset")
        self.assertEqual(m["mlx5_1/1"].why_not("nonsense"), "no such counter")

    def test_a_port_that_has_gone_makes_the_sum_unknown(self):
        both = {"ports": ["mlx5_0", "mlx5_1"], "sysfs_root": self.root}
        with ibpma.measure(sysfs_root=self.root) as every, ibpma.measure(**both) as named:
            shutil.rmtree(Path(self.root, "class/infiniband/mlx5_1"))
        with ibpma.measure(**both) as later:
            pass
        self.assertEqual((every.tx_bytes, named.tx_bytes, later.tx_bytes), (None, None, None))

    def add_planes(self):
        """Several ports on the function of a device that has one are its planes."""
        planes = Path(self.root, "class/infiniband/smi0")
        add_port(self.root, "smi0")
        shutil.copytree(planes / "ports/1", planes / "ports/2")
        for device in (planes, planes.with_name("mlx5_0")):
            (device / "device").symlink_to("../../../0000:1a:00.0")

    def test_a_plane_counts_only_if_it_is_all_that_was_named(self):
        self.add_planes()
        with (
            ibpma.measure(sysfs_root=self.root) as every,
            ibpma.measure("smi0", sysfs_root=self.root) as planes,
        ):
            write(self.root, "mlx5_0", port_xmit_data=4)
            write(self.root, "smi0", port_xmit_data=1)
        self.assertEqual((every.tx_bytes, planes.tx_bytes), (16, 4))

    def test_a_new_plane_does_not_make_up_for_an_adapter_that_has_gone(self):
        with ibpma.measure(sysfs_root=self.root) as m:
            self.add_planes()
            shutil.rmtree(Path(self.root, "class/infiniband/mlx5_1"))
        self.assertIsNone(m.tx_bytes)

    def test_a_short_block_outwaits_the_cache_of_sysfs(self):
        write(self.root, "efa0", "hw_counters", tx_bytes=1, lifespan=10)
        with ibpma.measure("efa0", sysfs_root=self.root) as m:
            write(self.root, "efa0", "hw_counters", tx_bytes=8)
        self.assertEqual(m.tx_bytes, 7)

    def test_a_snapshot_from_json_has_its_link_and_gives_rates_and_a_verdict_with_a_state(self):
        write(self.root, "mlx5_0", ".", lid="0x7")
        reader, state = ibpma.Reader(sysfs_root=self.root), Path(self.root, "state")
        before = ibpma.Snapshot.from_json(reader.snapshot().to_json())
        port = before["mlx5_0/1"]
        self.assertEqual((port.width, port.speed, port.lid, port.physical_state), (4, "EDR", 7, "LinkUp"))
        self.assertEqual(ibpma.check(before, state=state).verdict, "unknown")
        write(self.root, "mlx5_0", port_rcv_data=3, link_downed=1)
        self.assertEqual(ibpma.rates(before, reader.snapshot()).rx_bytes, 12)
        self.assertEqual(ibpma.check(reader.snapshot(), state=state).verdict, "fail")
        with self.assertRaisesRegex(ibpma.Error, "not a snapshot: it is cut short"):
            ibpma.Snapshot.from_json(b"{")

    def test_a_host_with_no_port_has_no_sum(self):
        with ibpma.measure(exclude="mlx5", sysfs_root=self.root) as m:
            pass
        self.assertEqual((m.tx_bytes, m.seconds, len(m)), (None, None, 0))

    def test_a_block_that_raises_is_still_measured(self):
        with self.assertRaisesRegex(RuntimeError, "only after"), ibpma.measure(sysfs_root=self.root) as m:
            write(self.root, "mlx5_0", port_xmit_data=2)
            print(m.tx_bytes)
        self.assertEqual(m.tx_bytes, 8)

    def test_a_job_keeps_what_came_before_a_reset(self):
        reader, job = ibpma.Reader("mlx5_0", sysfs_root=self.root), ibpma.Job()
        for words in (100, 130, 5, 12):
            write(self.root, "mlx5_0", port_xmit_data=words)
            job.add(reader.snapshot())
        port = job.totals()["mlx5_0/1"]
        self.assertEqual((port.tx_bytes, port.traffic_lossy), (4 * 37, True))

    def test_the_examples_in_the_manual_run(self):
        readme = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
        page = re.findall(
            r"\n\n(    import ibpma\n(?:    .*\n|\n)*)", (ROOT / "Documentation/python.rst").read_text()
        )
        self.assertTrue(readme and page)
        for example in map(textwrap.dedent, readme + page):
            here = re.sub(r"(measure|Reader)\(", rf"\1(sysfs_root={self.root!r}, ", example)
            printed = []
            step = {"train_step": lambda: write(self.root, "mlx5_0", port_xmit_data=25)}
            write(self.root, "mlx5_0", port_xmit_data=0)
            exec(here, {"ibpma": ibpma, "print": lambda *words, to=printed: to.append(words), **step})
            self.assertEqual(printed[0][0], 100)


class Reading(OnHost):
    def test_a_port_outlives_its_reader_and_snapshot(self):
        write(
            self.root,
            "mlx5_0",
            port_rcv_data=2**64 - 2,
            port_xmit_data=3,
            link_downed=255,
            symbol_error="junk",
        )
        write(self.root, "mlx5_0", "gids", **{"0": "fe80:0000:0000:0000:8002:c903:0000:0001"})
        write(self.root, "mlx5_0", "gid_attrs/ndevs", **{"0": "ib0"})
        os.symlink("../0000:3b:00.0", Path(self.root, "class/infiniband/mlx5_0/device"))
        port = ibpma.Reader(sysfs_root=self.root).snapshot()["mlx5_0/1"]
        gc.collect()
        self.assertEqual(
            (port.device, port.number, port.state, port.link_layer, port.rate_bits_per_second),
            ("mlx5_0", 1, "ACTIVE", "InfiniBand", 100 * 10**9),
        )
        self.assertEqual(
            (port.guid, port.bus_address, port.netdev), (0x8002C90300000001, "0000:3b:00.0", "ib0")
        )
        self.assertEqual((port.peer, port.resets, port.rx_bytes, port.tx_bytes), (None, None, None, 12))
        self.assertEqual(
            port.counters["port_rcv_data"],
            ("port_rcv_data", 2**64 - 2, "4-byte words", "counters", False, False, False),
        )
        self.assertTrue(port.counters["link_downed"].saturated)
        self.assertNotIn("symbol_error", port.counters)
        self.assertEqual(port.errors[0].what, "counters/symbol_error")

    def test_the_keywords_choose_what_is_read(self):
        start = time.time_ns()
        snapshot = ibpma.Reader(
            counters=["tx_bytes", "link_d*"], exclude="_0", sysfs_root=self.root
        ).snapshot()
        self.assertEqual(list(snapshot), ["mlx5_1/1"])
        self.assertEqual(sorted(snapshot["mlx5_1/1"].counters), ["link_downed", "port_xmit_data"])
        self.assertTrue(start <= snapshot.time_ns <= time.time_ns())

    def test_exceptions_name_the_cause(self):
        for keywords, number, words in [
            ({"ports": ["mlx5_9"]}, errno.ENODEV, "mlx5_9"),
            ({"exclude": "("}, errno.EINVAL, "regular expression"),
            ({"timeout": 2**32 / 1000 + 1}, errno.EINVAL, "timeout"),
            ({"route": "pigeon"}, errno.EINVAL, "pigeon"),
        ]:
            with self.subTest(keywords), self.assertRaisesRegex(ibpma.Error, words) as caught:
                ibpma.measure(sysfs_root=self.root, **keywords)
            self.assertEqual(caught.exception.errno, number)
        reader = ibpma.Reader(sysfs_root=self.root)
        self.assertRaisesRegex(KeyError, "'mlx5_9'.*mlx5_0/1", lambda: reader.snapshot()["mlx5_9"])
        self.assertRaisesRegex(ValueError, "null", ibpma.Reader, "mlx5_0\0x")
        self.assertRaisesRegex(TypeError, "not Reader", ibpma.rates, reader, reader)
        self.assertRaisesRegex(TypeError, "pickled", pickle.dumps, reader.snapshot())

    def test_other_threads_run_during_a_read(self):
        fifo = self.block("mlx5_0", "symbol_error")

        def release():
            # This open succeeds only while the read is waiting.
            while True:
                with contextlib.suppress(OSError):
                    return os.close(os.open(fifo, os.O_WRONLY | os.O_NONBLOCK))
                time.sleep(0.01)

        threading.Thread(target=release, daemon=True).start()
        port = ibpma.Reader("mlx5_0", sysfs_root=self.root, timeout=20).snapshot()["mlx5_0/1"]
        self.assertEqual(
            (port.tx_bytes, [error.what for error in port.errors]), (0, ["counters/symbol_error"])
        )

    def test_a_forked_worker_measures_and_uses_its_parents_reader(self):
        reader = ibpma.Reader(sysfs_root=self.root)
        before = reader.snapshot()
        with ibpma.measure(sysfs_root=self.root):
            pass

        def work():
            with ibpma.measure(sysfs_root=self.root) as m:
                write(self.root, "mlx5_0", port_xmit_data=3)
            results.put((m.tx_bytes, ibpma.rates(before, reader.snapshot()).tx_bytes))

        context = multiprocessing.get_context("fork")
        results = context.Queue()
        worker = context.Process(target=work, daemon=True)
        worker.start()
        self.assertEqual(results.get(timeout=60), (12, 12))
        worker.join()

    def test_a_reader_is_pickled_as_its_keywords(self):
        reader = pickle.loads(pickle.dumps(ibpma.Reader("mlx5_1", sysfs_root=self.root)))
        self.assertEqual(list(reader.snapshot()), ["mlx5_1/1"])


class Checking(OnHost):
    def two_snapshots(self, **rises):
        reader = ibpma.Reader(sysfs_root=self.root)
        before = reader.snapshot()
        write(self.root, "mlx5_1", **rises)
        return before, reader.snapshot()

    def test_old_errors_never_count(self):
        write(self.root, "mlx5_1", symbol_error=5000)
        result = ibpma.check(*self.two_snapshots(), expect=["ib:2x100G"])
        self.assertEqual((result, result.checked, result.active), (("ok", []), 2, 2))
        self.assertRegex(result.summary, "^2 ports active, no errors in ")
        self.assertGreater(result.covered_seconds, 0)

    def test_a_reader_that_leaves_errors_out_gives_unknown(self):
        reader = ibpma.Reader(sysfs_root=self.root, counters="tx_bytes")
        result = ibpma.check(reader.snapshot(), reader.snapshot())
        self.assertEqual((result.verdict, result.covered_seconds), ("unknown", None))

    def test_a_limit_turns_a_warning_into_a_failure(self):
        snapshots = self.two_snapshots(symbol_error=3)
        self.assertEqual(ibpma.check(*snapshots).verdict, "warn")
        verdict, [finding] = ibpma.check(*snapshots, limits="symbol_error=2/1h")
        self.assertEqual(
            (verdict, *finding[:5]), ("fail", "errors", "fail", "mlx5_1/1", None, "symbol_error")
        )
        self.assertIn("+3", finding.message)

    def test_a_rate_and_an_active_port_may_be_required(self):
        write(self.root, "mlx5_1", ".", state="1: DOWN", phys_state="2: Polling")
        snapshots = self.two_snapshots()

        def found(**rules):
            return [(finding.kind, finding.port) for finding in ibpma.check(*snapshots, **rules).findings]

        self.assertEqual(found(), [])
        self.assertEqual(found(require_active=True), [("down", "mlx5_1/1")])
        self.assertEqual(found(expect="ndr"), [("slow", "mlx5_0/1")])

    def test_what_would_pass_by_mistake_is_refused(self):
        before, after = self.two_snapshots(link_downed=1)
        self.assertRaisesRegex(ibpma.Error, "two snapshots", ibpma.check, after)
        self.assertRaisesRegex(ibpma.Error, "oldest snapshot first", ibpma.check, after, before)
        self.assertRaisesRegex(ibpma.Error, "'fast'", ibpma.check, before, after, expect="fast")
        self.assertRaisesRegex(
            ibpma.Error, "'symbl_error'", ibpma.check, before, after, limits=["symbl_error=1/1h"]
        )


class Wheel(unittest.TestCase):
    def test_it_needs_only_the_c_runtime(self):
        package = Path(ibpma.__file__).parent
        needs = re.findall(
            r"=> (\S+)", subprocess.check_output(["ldd", package / "libibpma_python.so"], text=True)
        )
        self.assertEqual(
            {Path(path).name for path in needs if Path(path).parent != package}
            - {"libm.so.6", "libgcc_s.so.1"},
            {"libc.so.6"},
        )
        self.assertTrue((package / "py.typed").exists())

    def test_it_sweeps_a_fabric(self):
        ibsim = ROOT / "tests/fabric/ibsim.sh"
        sweep = """if True:
            import ibpma
            port = ibpma.Fabric("IBSIM0/1").snapshot()["leaf3/5"]
            print(port.peer, port.device, port.counters["symbol_error"].value)"""
        with tempfile.TemporaryDirectory() as state:
            try:
                subprocess.check_call([ibsim, "start", state])
                fault = 'PerformanceSet "leaf3"[5] PortCounters.SymbolErrorCounter=312'
                subprocess.check_output([ibsim, "console", state, fault])
                printed = subprocess.check_output(
                    [ibsim, "run", state, sys.executable, "-IBc", sweep], text=True
                )
            finally:
                subprocess.check_call([ibsim, "stop", state])
        self.assertRegex(printed, r"^spine0/\d None 312\n$")
