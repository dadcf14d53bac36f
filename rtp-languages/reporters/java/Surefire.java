package rtp_hook;

import static rtp_hook.Events.quote;
import static rtp_hook.Reflection.get;

import java.io.File;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Collectors;

/** Tells rtp of a module's tests once they are compiled, and starts no JVM for them if rtp says so. */
final class Surefire {
    /** The parameters that alter no result, and those that the class path tells better. */
    private static final String HARMLESS = "failIfNo.*|forkCount|print.*|projectArtifactMap|.*[rR]epositories|report.*|redirect.*"
            + "|skipAfterFailureCount|testFailureIgnore|trimStackTrace|useFile|parallelMavenExecution|pluginContext";

    static boolean isRecorded() {
        return new File(Agent.folder, "record.init.gradle").exists();
    }

    /** `AbstractSurefireMojo.executeAfterPreconditionsChecked(classes)`. Failsafe has it too. */
    static Object runTask(Call call) throws Throwable {
        List<Integer> isSpared = new ArrayList<>();
        Call.attempt(() -> isSpared.addAll(announce(call.target)));
        return isSpared.isEmpty() ? call.proceed() : null;
    }

    @SuppressWarnings("unchecked")
    private static List<Integer> announce(Object mojo) throws Exception {
        Object project = get(mojo, "getProject"), tests = get(mojo, "getTestClassesDirectory");
        List<Object> classPath = new ArrayList<>(Arrays.asList(tests, get(mojo, "getClassesDirectory")));
        classPath.addAll((List<?>) get(project, "getTestClasspathElements"));
        Object[] more = (Object[]) get(mojo, "getAdditionalClasspathElements"), scanned = (Object[]) get(mojo, "getDependenciesToScan");
        classPath.addAll(Arrays.asList(more == null ? new Object[0] : more));
        // Failsafe's next goal reads a summary that this one writes.
        boolean maySpare = !mojo.getClass().getName().contains("failsafe") && (scanned == null || scanned.length == 0);
        File runner = new File(get(get(get(mojo, "getSession"), "getLocalRepository"), "getBasedir") + "/org/apache/maven/surefire");
        String id = UUID.randomUUID().toString();
        String task = "{\"id\":" + quote(id) + ",\"name\":" + quote(mojo.getClass().getSimpleName())
                + ",\"folder\":" + quote(get(project, "getBasedir")) + ",\"build\":" + quote(get(get(project, "getBuild"), "getDirectory"))
                + ",\"runner_folder\":" + quote(runner) + ",\"class_path\":[" + classPath.stream().map(Events::quote).collect(Collectors.joining(","))
                + "],\"test_folders\":[" + quote(tests) + "],\"may_spare\":" + maySpare + ",\"settings\":" + quote(settings(mojo, project)) + "}";
        ((Map<String, String>) get(mojo, "getEnvironmentVariables")).put(Recorder.VARIABLE, id);
        return Events.ask("task", "\"new_task\":" + task);
    }

    /** The parameters as Maven has resolved them, whichever file, profile or flag they come from. */
    private static String settings(Object mojo, Object project) throws Exception {
        Map<String, Object> settings = new TreeMap<>();
        for (Class<?> type = mojo.getClass(); type != Object.class; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                field.setAccessible(true);
                Object value = field.get(mojo);
                if (value == null || Modifier.isStatic(field.getModifiers()) || field.getName().matches(HARMLESS)) {
                    continue;
                } else if (value instanceof File && ((File) value).isFile() && !field.getName().equals("summaryFile")) {
                    settings.put(field.getName(), new String(Files.readAllBytes(((File) value).toPath()), "ISO-8859-1"));
                } else if (value instanceof Object[]) {
                    settings.put(field.getName(), Arrays.toString((Object[]) value));
                } else if (value.getClass().getName().startsWith("java.") || field.getName().equals("toolchain")) {
                    settings.put(field.getName(), value);
                }
            }
        }
        String line = String.valueOf(get(mojo, "getArgLine"));
        ((Map<?, ?>) get(project, "getProperties")).forEach((name, value) -> settings.put("@" + name, line.contains("@{" + name + "}") ? value : null));
        settings.values().removeIf(value -> value == null);
        settings.put("-D", new TreeMap<>((Map<?, ?>) get(get(mojo, "getSession"), "getUserProperties")));
        return System.getProperty("java.vendor") + System.getProperty("java.runtime.version") + settings;
    }
}
