package rtp_hook;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import rtp_hook.Run.Name;

/**
 * Logs which of the project's methods run in a JVM of tests, and when tests and static initialisers begin and end.
 *
 * <p>A line is three strings in JSON. Between two such marks it is written once, and rtp works out whom it counts for.
 */
public final class Recorder implements ClassFileTransformer {
    static final String VARIABLE = "RTP_TASK";
    /** The task of the build that has started this JVM, if that is recorded. */
    static final String TASK = System.getenv(VARIABLE);
    /** The project's classes, as in `shop/Cart`. */
    static final Set<String> CLASSES = new HashSet<>();

    private static final Map<String, Integer> NUMBERS = new HashMap<>();
    private static final List<String> LINES = new ArrayList<>();
    private static final StringBuilder WAITING = new StringBuilder();
    /** For each number, the last stretch in which its line was logged. */
    private static int[] stretches = new int[1024];
    private static int stretch = 1;
    private static volatile OutputStream log;

    static void start(Instrumentation instrumentation) throws Exception {
        CLASSES.addAll(Files.readAllLines(new File(Agent.folder, TASK + ".classes").toPath()));
        log = new FileOutputStream(new File(Agent.folder, TASK + "." + UUID.randomUUID() + ".log"));
        // The classes that a transformer needs must not be loaded from inside it.
        Reads.prepare();
        // One that can retransform comes after JaCoCo's, whose report knows a class by its bytes.
        instrumentation.addTransformer(new Recorder(), true);
        for (Class<?> loaded : instrumentation.getAllLoadedClasses()) {
            if (Reads.watches(loaded.getName().replace('.', '/'))) {
                instrumentation.retransformClasses(loaded);
            }
        }
        mark("ready", "[" + Events.quote(System.getProperty("java.home")) + ",\"\"]");
    }

    @Override
    public byte[] transform(ClassLoader loader, String type, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
        boolean isOfProject = CLASSES.contains(type);
        try {
            if (isOfProject && Class.forName(Recorder.class.getName(), false, loader) != Recorder.class) {
                throw new ClassNotFoundException();
            }
            return isOfProject || (type != null && Reads.watches(type)) ? new Probes(bytes, type, isOfProject).rewritten() : null;
        } catch (Exception | LinkageError doesNotFit) {
            hit(numberOf("[\"unseen\"," + Events.quote(type) + ",\"\"]"));
            return null;
        }
    }

    static synchronized int numberOf(String line) {
        if (NUMBERS.putIfAbsent(line, LINES.size()) == null) {
            LINES.add(line);
        }
        if (LINES.size() > stretches.length) {
            stretches = Arrays.copyOf(stretches, 2 * stretches.length);
        }
        return NUMBERS.get(line);
    }

    /** Every method of the project starts with this call. */
    public static void hit(int number) {
        if (!isLogged(number)) {
            add(number);
        }
    }

    static boolean isLogged(int number) {
        int[] known = stretches;
        return number < known.length && known[number] == stretch;
    }

    private static synchronized void add(int number) {
        String line = LINES.get(number);
        WAITING.append(line).append('\n');
        stretches[number] = stretch;
        if (line.startsWith("[\"initialised") || line.endsWith("<clinit>()V\"]")) {
            stretch++;
        }
    }

    /** `names` are two strings in JSON. If a line is lost, so is the rest of the log, and no later test is closed. */
    static synchronized void mark(String kind, String names) {
        if (log == null) {
            return;
        }
        WAITING.append("[\"").append(kind).append("\",").append(names, 1, names.length()).append('\n');
        stretch++;
        try {
            log.write(WAITING.toString().getBytes(StandardCharsets.UTF_8));
        } catch (IOException full) {
            log = null;
        }
        WAITING.setLength(0);
    }

    /** Makes a call count for a class or a test. */
    static Object within(Name owner, Call call) throws Throwable {
        if (owner == null) {
            return call.proceed();
        }
        mark("open", owner.json);
        try {
            return call.proceed();
        } finally {
            mark("close", owner.json);
        }
    }
}
