package rtp_hook;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * In a lead and under a limit, puts the best classes first, where the build tool hands its classes to the test framework.
 *
 * <p>An order that the project gives JUnit is applied later, and so wins.
 */
final class Order {
    /** The classes that Gradle has sent to this worker. */
    private static List<Call> waiting = new ArrayList<>();

    /** `items` with those ahead that rtp names. `isWhole` says that no other JVM gets a share of the module's classes. */
    private static <T> Set<T> bestFirst(List<T> items, List<String> names, boolean isWhole) throws IOException {
        String list = names.stream().map(Events::quote).collect(Collectors.joining(","));
        Set<T> ordered = new LinkedHashSet<>();
        for (int index : Events.ask("classes", "\"names\":[" + list + "],\"is_whole\":" + isWhole)) {
            ordered.add(items.get(index));
        }
        ordered.addAll(items);
        return ordered;
    }

    /** `RunOrderCalculator.orderTestClasses(testsToRun)`. */
    static void underSurefire(Call call) throws Exception {
        List<Class<?>> classes = new ArrayList<>();
        for (Object type : (Iterable<?>) call.arguments[0]) {
            classes.add((Class<?>) type);
        }
        Set<Class<?>> ordered = bestFirst(classes, classes.stream().map(Class::getName).collect(Collectors.toList()), true);
        // This is the default: the order in which the file system happens to list them.
        if (Arrays.toString((Object[]) Reflection.field(call.target, "runOrder")).equals("[filesystem]")) {
            call.arguments[0] = call.arguments[0].getClass().getConstructor(Set.class).newInstance(ordered);
        }
    }

    /** Gradle sends a worker one class after another without waiting, and then `stop`. */
    static Object underGradle(Call call) throws Throwable {
        if (!call.method.equals("stop")) {
            // A class may wait only if `stop` is sure to come here.
            if (!Call.attempt(() -> Reflection.method(call.type, "stop" + Patcher.SUFFIX, 0))) {
                return call.proceed();
            }
            waiting.add(call);
            return null;
        }
        Call.attempt(() -> {
            List<String> names = new ArrayList<>();
            for (Call sent : waiting) {
                names.add((String) Reflection.get(sent.arguments[0], "getTestClassName"));
            }
            waiting = new ArrayList<>(bestFirst(waiting, names, "one fork".equals(System.getProperty("rtp.part"))));
        });
        while (!waiting.isEmpty()) {
            waiting.remove(0).proceed();
        }
        return call.proceed();
    }
}
