package rtp_hook;

import static rtp_hook.Reflection.get;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import rtp_hook.Run.Name;

/** Reports and skips the tests of one engine of the JUnit Platform, such as Jupiter. A node is a `TestDescriptor`. */
final class Platform {
    /** The engine that the build tool is running, or null. */
    static volatile Platform active;

    private final Run run = new Run();
    private final Object request;
    /** The tests in each node that was known before the run. A parameterized test is one until it runs. */
    private final Map<Object, List<Name>> testsIn = new IdentityHashMap<>();
    private final Set<String> reported = ConcurrentHashMap.newKeySet();

    private Platform(Object request) {
        this.request = request;
    }

    static Object runEngine(Call call) throws Throwable {
        Platform engine = new Platform(call.arguments[0]);
        if (Run.isInside() || !Call.attempt(engine::begin)) {
            return call.proceed();
        }
        active = engine;
        try {
            return call.proceed();
        } finally {
            active = null;
            engine.run.end();
        }
    }

    private void begin() throws Exception {
        run.begin(list(get(request, "getRootTestDescriptor")));
    }

    private List<Name> list(Object node) throws Exception {
        List<Name> tests = new ArrayList<>();
        boolean isWhole = true;
        if (isTest(node) || hasSource(node, "MethodSource")) {
            tests.add(name(node));
        } else {
            for (Object child : (Set<?>) get(node, "getChildren")) {
                tests.addAll(list(child));
                isWhole &= testsIn.containsKey(child);
            }
        }
        // The tests of a parameterized class are not known yet, so nothing around it may be skipped.
        if (isWhole && !tests.isEmpty()) {
            testsIn.put(node, tests);
        }
        return tests;
    }

    static Object runNode(Call call) throws Throwable {
        Platform engine = active;
        List<Name> tests = new ArrayList<>();
        Name[] own = {null};
        Call.attempt(() -> {
            Object node = engine == null ? null : Reflection.field(call.target, "testDescriptor");
            // The launcher expects to hear of the engine itself.
            if (get(node, "getParent") != null && engine.testsIn.containsKey(node)) {
                tests.addAll(engine.testsIn.get(node));
            }
            own[0] = Recorder.TASK != null && get(node, "getParent") != null ? name(node) : null;
        });
        return engine != null && engine.run.skips(tests) ? null : Recorder.within(own[0], call);
    }

    /** The engine's listener, behind one that tells rtp first. */
    static Object listener(Call call) throws Throwable {
        Object listener = call.proceed();
        Platform engine = active;
        if (engine == null || engine.request != call.target) {
            return listener;
        }
        Class<?> type = Reflection.method(call.type, call.method, 0).getReturnType();
        return Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, (proxy, method, arguments) -> {
            Call.attempt(() -> engine.report(method.getName(), arguments));
            try {
                return method.invoke(listener, arguments);
            } catch (InvocationTargetException thrown) {
                throw thrown.getCause();
            }
        });
    }

    private void report(String event, Object[] arguments) throws Exception {
        if (event.equals("executionStarted")) {
            if (isTest(arguments[0])) {
                run.started(name(arguments[0]));
            } else {
                run.alive();
            }
        } else if (event.equals("executionSkipped")) {
            skipped(arguments[0]);
        } else if (event.equals("executionFinished")) {
            Object node = arguments[0];
            String status = get(arguments[1], "getStatus").toString();
            if (status.equals("ABORTED")) {
                skipped(node);
            } else if (status.equals("FAILED") || isTest(node)) {
                reported.add(name(node).json);
                Throwable thrown = (Throwable) get(arguments[1], "getThrowable");
                run.finished(name(node), status.equals("FAILED") ? "failed" : "passed", thrown);
            } else if (hasSource(node, "MethodSource")) {
                reported.add(name(node).json);
            }
        }
    }

    private void skipped(Object node) throws Exception {
        if (isTest(node)) {
            reported.add(name(node).json);
            run.finished(name(node), "skipped", null);
        }
        for (Name test : testsIn.getOrDefault(node, new ArrayList<>())) {
            if (reported.add(test.json)) {
                run.finished(test, "skipped", null);
            }
        }
    }

    private static boolean isTest(Object node) throws Exception {
        return (Boolean) get(node, "isTest");
    }

    private static boolean hasSource(Object node, String kind) throws Exception {
        Object source = get(node, "getSource");
        return source != null && source.getClass().getName().endsWith(kind);
    }

    /** The last segment of the node's unique id, such as `[nested-class:WhenEmpty]` or `[dynamic-test:#2]`. */
    private static String segment(Object node, String part) throws Exception {
        List<?> segments = (List<?>) get(get(node, "getUniqueId"), "getSegments");
        return (String) get(segments.get(segments.size() - 1), part);
    }

    private static Name name(Object node) throws Exception {
        List<Object> path = new ArrayList<>();
        for (Object outer = node; outer != null; outer = get(outer, "getParent")) {
            path.add(0, outer);
        }
        String type = "", method = null, cases = "";
        for (Object step : path) {
            String value = segment(step, "getValue");
            Object source = get(step, "getSource");
            if (method != null || value.startsWith("#")) {
                cases += "[" + value.replaceFirst("^#", "") + "]";
            } else if (segment(step, "getType").startsWith("nested-class")) {
                // It may be inherited, and then runs once for each class that inherits it.
                type += "$" + value;
            } else if (hasSource(step, "ClassSource")) {
                type = (String) get(source, "getClassName");
            } else if (segment(step, "getType").equals("test") && hasSource(step, "MethodSource")) {
                // In a suite, JUnit 4 has its case in this name.
                method = (String) get(step, "getLegacyReportingName");
            } else if (hasSource(step, "MethodSource")) {
                Object parameters = get(source, "getMethodParameterTypes");
                // The brackets of an array would be taken for those of a case.
                String types = parameters == null ? "" : parameters.toString().replace('[', '*');
                method = get(source, "getMethodName") + "(" + types + ")";
            } else if (isTest(step)) {
                method = (String) get(step, "getLegacyReportingName");
            }
        }
        return new Name(type, method == null ? "" : method + cases);
    }
}
