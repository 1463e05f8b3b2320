from support import require, run

CHIRP = "getenv = PATH", 'transfer_output_files = ""'


def test_the_command(pool, start, tmp_path):
    script = """
        set -e
        echo one | condor_chirp put -perm 600 - 'a b'
        echo two | condor_chirp put -mode wa - 'a b'
        printf XY | condor_chirp write -offset 0 -stride 1 4 'a b' -
        condor_chirp fetch 'a b' -
        condor_chirp read -offset 1 -stride 2 4 'a b' 4; echo
        condor_chirp link -s 'a b' link
        condor_chirp readlink link
        condor_chirp stat link | grep ^size
        condor_chirp set_job_attr Note '"-x \\\\ y"'
        condor_chirp get_job_attr note
        condor_chirp ulog '-- half way'
        head -c 3M /dev/urandom >big
        condor_chirp put big big
        condor_chirp fetch big - | cmp - big
        condor_chirp fetch absent local || echo $? $(ls local 2>/dev/null)
        condor_chirp set_job_attr Owner '"root2"' || echo refused
    """
    start(pool, script, *CHIRP, "want_io_proxy = true")
    pool.finish("log")
    said = ["Xne", "Ywo", "newo", "a b", "size: 8", '"-x \\\\ y"', "1", "refused"]
    assert (tmp_path / "out").read_text().splitlines() == said
    assert "fetch absent local: No such file or directory" in (tmp_path / "err").read_text()
    assert (tmp_path / "a b").stat().st_mode & 0o777 == 0o600
    assert "-- half way" in (tmp_path / "log").read_text()


def test_without_want_io_proxy_only_delayed_attributes_are_open(pool, start, tmp_path):
    script = """
        condor_chirp set_job_attr_delayed ChirpStep 3 && condor_chirp get_job_attr_delayed ChirpStep
        condor_chirp set_job_attr_delayed Other 3 || echo no
        condor_chirp set_job_attr ChirpStep 4 || echo no
        condor_chirp remove work || echo no
        _KUNTUR_CHIRP="wrong ${_KUNTUR_CHIRP#* }" condor_chirp get_job_attr_delayed ChirpStep || echo no
    """
    job = start(pool, script, "getenv = PATH", "should_transfer_files = NO")
    pool.finish("log")
    assert (tmp_path / "out").read_text().split() == ["3", "no", "no", "no", "no"]
    pool.becomes("3", "condor_history", job, "-af", "ChirpStep")


def test_htchirp(pool, start, tmp_path):
    (tmp_path / "job.py").write_text("""if True:
        import htchirp
        with htchirp.HTChirp() as chirp:
            chirp.mkdir("new folder")
            chirp.write(b"0123456789", "new folder/a", "wc")
            chirp.write(b"ab", "new folder/a", "wa")
            chirp.rename("new folder/a", "new folder/b")
            chirp.utime("new folder/b", 1, 2)
            assert chirp.read("new folder/b", 99) == b"0123456789ab"
            assert chirp.read("new folder/b", 4, 1, 2, 5) == b"1267"
            assert chirp.getlongdir("new folder")["b"]["mtime"] == 2
            chirp.truncate("new folder/b", 3)
            assert chirp.stat("new folder/b")["size"] == 3
            assert chirp.statfs(".")["f_bsize"] > 0
            for fault, call in [
                (chirp.NotEmpty, lambda: chirp.rmdir("new folder")),
                (chirp.DoesntExist, lambda: chirp.access("absent", "r")),
                (chirp.IsDir, lambda: chirp.fetch("new folder", "local")),
                (chirp.InvalidRequest, lambda: chirp.set_job_attr("A", "1 +")),
                (chirp.InvalidRequest, lambda: chirp._simple_command("dance\\n")),
            ]:
                try:
                    call()
                except fault:
                    print("refused")
            chirp.rmdir("new folder", recursive=True)
    """)
    start(pool, f"{require('clients')} {tmp_path}/job.py", *CHIRP, "want_io_proxy = true")
    pool.finish("log")
    assert (tmp_path / "err").read_text() == ""
    assert (tmp_path / "out").read_text() == "refused\n" * 5
    assert not (tmp_path / "new folder").exists()


def test_outside_a_job(tmp_path):
    assert "only a running job" in run("condor_chirp", "ulog", "hi", status=1, cwd=tmp_path).stderr
    assert "usage: condor_chirp fetch REMOTE LOCAL" in run("condor_chirp", "fetch", status=1).stderr
