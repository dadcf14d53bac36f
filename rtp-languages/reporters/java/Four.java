package rtp_hook;

import static rtp_hook.Reflection.get;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import rtp_hook.Run.Name;

/** Reports and skips the tests of one class or suite of JUnit 4 or 3, whichever provider or engine runs it. */
final class Four {
    /** By the `RunNotifier` that each reports to. A runner that a test starts has another. */
    private static final Map<Object, Four> ACTIVE = new ConcurrentHashMap<>();

    private final Run run = new Run();
    private final Set<String> listed = ConcurrentHashMap.newKeySet();
    /** The tests that are running. Each has what it threw first, once it has failed. */
    private final Map<String, List<Throwable>> running = new ConcurrentHashMap<>();
    private final Set<String> aborted = ConcurrentHashMap.newKeySet();

    /** `Runner.run(notifier)`. */
    static Object runClass(Call call) throws Throwable {
        Object notifier = call.arguments[0];
        Four outer = ACTIVE.isEmpty() ? null : ACTIVE.get(notifier);
        List<Name> tests = new ArrayList<>();
        Name[] own = {null};
        Call.Step describe = () -> {
            Object description = get(call.target, "getDescription");
            own[0] = name(description);
            list(description, tests);
        };
        if ((outer == null && Run.isInside()) || !Call.attempt(describe)) {
            return call.proceed();
        }
        if (outer != null) {
            Call.attempt(outer.run::alive);
            return outer.run.skips(tests) ? null : Recorder.within(own[0], call);
        }
        Four four = new Four();
        tests.forEach(test -> four.listed.add(test.json));
        if (!Call.attempt(() -> four.run.begin(tests))) {
            return call.proceed();
        }
        ACTIVE.put(notifier, four);
        try {
            return four.run.skips(tests) ? null : Recorder.within(own[0], call);
        } finally {
            ACTIVE.remove(notifier);
            four.run.end();
        }
    }

    private static void list(Object description, List<Name> tests) throws Exception {
        if (get(description, "getMethodName") != null) {
            tests.add(name(description));
        }
        for (Object child : (List<?>) get(description, "getChildren")) {
            list(child, tests);
        }
    }

    private static Name name(Object description) throws Exception {
        return new Name(get(description, "getClassName"), get(description, "getMethodName"));
    }

    /** `ParentRunner.runLeaf(statement, description, notifier)`. */
    static Object runLeaf(Call call) throws Throwable {
        Four four = ACTIVE.get(call.arguments[call.arguments.length - 1]);
        List<Name> tests = new ArrayList<>();
        Call.attempt(() -> list(call.arguments[1], tests));
        return four != null && four.run.skips(tests) ? null : call.proceed();
    }

    /** `TestResult.run(testCase)` of JUnit 3. */
    static Object runCase(Call call) throws Throwable {
        List<Name> tests = new ArrayList<>();
        Object test = call.arguments[0];
        if (!Call.attempt(() -> tests.add(new Name(test.getClass().getName(), get(test, "getName"))))) {
            return call.proceed();
        }
        for (Four four : ACTIVE.values()) {
            if (four.listed.contains(tests.get(0).json) && four.running.isEmpty() && four.run.skips(tests)) {
                return null;
            }
        }
        Run alone = new Run();
        if (Run.isInside() || !Call.attempt(() -> alone.begin(tests))) {
            return call.proceed();
        }
        // There is no JUnit 4 around it to report it.
        try {
            if (!alone.skips(tests)) {
                Call.attempt(() -> alone.started(tests.get(0)));
                call.proceed();
                Call.attempt(() -> {
                    Throwable thrown = thrownBy(test, call.target);
                    alone.finished(tests.get(0), thrown == null ? "passed" : "failed", thrown);
                });
            }
            return null;
        } finally {
            alone.end();
        }
    }

    private static Throwable thrownBy(Object test, Object result) throws Exception {
        for (String kind : new String[] {"errors", "failures"}) {
            for (Object failure : Collections.list((Enumeration<?>) get(result, kind))) {
                if (get(failure, "failedTest") == test) {
                    return (Throwable) get(failure, "thrownException");
                }
            }
        }
        return null;
    }

    /** A call of a `RunNotifier`. */
    static void report(Call call) throws Exception {
        Four four = ACTIVE.get(call.target);
        if (four != null) {
            four.report(call.method, call.arguments[0]);
        }
    }

    private void report(String event, Object subject) throws Exception {
        boolean hasThrown = event.equals("fireTestFailure") || event.equals("fireTestAssumptionFailed");
        Object description = hasThrown ? get(subject, "getDescription") : subject;
        Name test = name(description);
        List<Throwable> thrown = running.get(test.json);
        if (event.equals("fireTestStarted")) {
            running.put(test.json, new ArrayList<>());
            run.started(test);
        } else if (event.equals("fireTestFinished")) {
            if (running.remove(test.json) != null) {
                String outcome = aborted.remove(test.json) ? "skipped" : "passed";
                run.finished(test, thrown.isEmpty() ? outcome : "failed", thrown.isEmpty() ? null : thrown.get(0));
            }
        } else if (event.equals("fireTestFailure")) {
            Throwable exception = (Throwable) get(subject, "getException");
            if (thrown == null) {
                run.finished(test, "failed", exception);
            } else {
                thrown.add(exception);
            }
        } else if (thrown != null) {
            aborted.add(test.json);
        } else {
            // It is ignored, or the set-up of its class has made an assumption that does not hold.
            List<Name> tests = new ArrayList<>();
            list(description, tests);
            for (Name each : tests) {
                run.finished(each, "skipped", null);
            }
        }
    }
}
