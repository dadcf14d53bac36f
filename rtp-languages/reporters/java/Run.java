package rtp_hook;

import static rtp_hook.Events.quote;

import java.io.File;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/** Some tests that the build tool has asked a framework to run, and all that is said to rtp about them. */
final class Run {
    /** A test may start a framework of its own. Those tests are its business, and are left alone. */
    private static final InheritableThreadLocal<Run> AROUND = new InheritableThreadLocal<>();
    /** Gradle would call a task up to date that has passed with only some tests, unless the init script is in force. */
    private static final boolean MAY_PASS_IN_PART = !Agent.IS_GRADLE_WORKER || System.getProperty("rtp.part") != null;
    private static volatile boolean hasFailure;

    /** A class, and a method with its parameters and case, such as `holds(int)[2]`. */
    static final class Name {
        final String json;

        Name(Object type, Object method) {
            json = "[" + quote(type) + "," + quote(method) + "]";
        }
    }

    private final Set<String> skipped = new HashSet<>();
    private final Map<String, Long> starts = new ConcurrentHashMap<>();
    private volatile boolean isOver;

    /** Whether this thread works for a run. A thread that runs tests in parallel may be older than the run. */
    static boolean isInside() {
        Run run = AROUND.get();
        return (run != null && !run.isOver) || Platform.active != null;
    }

    /** Tells rtp of the tests, and learns which of them a limit leaves out. `end` must follow unless it throws. */
    void begin(List<Name> tests) throws Exception {
        String list = tests.stream().map(test -> test.json).collect(Collectors.joining(","));
        if (MAY_PASS_IN_PART && Agent.isPart()) {
            Events.ask("collected", "\"tests\":[" + list + "]").forEach(index -> skipped.add(tests.get(index).json));
        } else {
            Events.send("collected", "\"tests\":[" + list + "]");
        }
        AROUND.set(this);
    }

    void end() {
        isOver = true;
        AROUND.remove();
        Call.attempt(() -> Events.send("done"));
    }

    /** Whether all of these tests are to be left out, so that what holds them need not be set up. */
    boolean skips(List<Name> tests) {
        if (tests.isEmpty()) {
            return false;
        }
        boolean isStopped = (MAY_PASS_IN_PART || hasFailure) && new File(Agent.folder, "stop").exists();
        return isStopped || tests.stream().allMatch(test -> skipped.contains(test.json));
    }

    /** Says that a set-up has begun or ended, which has a time limit of its own. */
    void alive() throws Exception {
        Events.send("alive");
    }

    void started(Name test) throws Exception {
        starts.put(test.json, System.nanoTime());
        Events.send("start", "\"names\":" + test.json);
        Recorder.mark("open", test.json);
    }

    /** `outcome` is `passed`, `failed` or `skipped`. A class fails under the name of no method. */
    void finished(Name test, String outcome, Throwable thrown) throws Exception {
        if (outcome.equals("skipped") && skipped.contains(test.json)) {
            return;
        }
        Long start = starts.remove(test.json);
        if (start != null) {
            Recorder.mark("close", test.json);
        }
        double seconds = start == null ? 0 : (System.nanoTime() - start) / 1e9;
        String fields = "\"names\":" + test.json + ",\"outcome\":" + quote(outcome) + ",\"seconds\":" + seconds;
        if (!outcome.equals("failed")) {
            Events.send("test", fields);
            return;
        }
        hasFailure = true;
        StringWriter trace = new StringWriter();
        // What a test throws may throw again when it is asked for its message.
        Call.attempt(() -> thrown.printStackTrace(new PrintWriter(trace, true)));
        // Once rtp has answered, it has said whether the next test may start.
        Events.ask("test", fields + ",\"details\":" + quote(trace));
    }
}
