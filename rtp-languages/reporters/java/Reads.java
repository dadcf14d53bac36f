package rtp_hook;

import java.io.DataInputStream;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.zip.ZipFile;

/** Logs what the JDK is asked for: files, classes by name, the members of a class, variables and the network. */
public final class Reads {
    static final int OPENED = 0, SEEN = 1, WRITTEN = 2, ENTRIES = 3, NAMED = 4, MEMBERS = 5, VARIABLE = 6, NETWORK = 7, PROGRAM = 8;
    private static final String[] KINDS = {"opened", "seen", "written", "entries", "named", "members", "variable", "network", "program"};
    private static final String PATH = "(Ljava/nio/file/Path;", TEXT = "(Ljava/lang/String;", ADDRESS = "(Ljava/net/SocketAddress;";
    /** These parts of the JDK keep what they have read. */
    private static final String[] CACHES = {"java.util.ResourceBundle", "java.util.ServiceLoader", "java.util.logging.", "java.security.Security"};
    /** These watch the build's own process, and attach Mockito's agent. */
    private static final String[] RUNNERS = {"org.apache.maven.surefire.booter.", "net.bytebuddy.agent."};
    private static final String[] JDK = {"java.", "javax.", "jdk.", "sun.", "com.sun.", "rtp_hook."};

    /** For a class, and each kind of read, how the methods start that make it. The first kind that fits counts. */
    private static final Map<String, String[][]> WATCHED = new HashMap<>();
    private static final ThreadLocal<Boolean> IS_BUSY = new ThreadLocal<>();

    static void prepare() throws IOException {
        watch("java/io/FileInputStream", OPENED, "open" + TEXT);
        watch("java/io/RandomAccessFile", OPENED, "open" + TEXT);
        watch("java/io/FileOutputStream", WRITTEN, "open" + TEXT);
        watch("java/io/File", OPENED, "list(", "listFiles(");
        watch("java/io/File", SEEN, "exists(", "isFile(", "isDirectory(", "length(", "canRead(", "canExecute(", "lastModified(");
        watch("java/io/File", WRITTEN, "mkdir(", "createNewFile(");
        watch("java/nio/file/spi/FileSystemProvider", WRITTEN, "newOutputStream" + PATH);
        for (String system : new String[] {"Abstract", "Unix", "Linux", "Bsd", "Windows"}) {
            String provider = "sun/nio/fs/" + system + "FileSystemProvider";
            watch(provider, OPENED, "newByteChannel" + PATH, "newFileChannel" + PATH, "newAsynchronousFileChannel" + PATH);
            watch(provider, OPENED, "newDirectoryStream" + PATH, "copy" + PATH);
            watch(provider, SEEN, "checkAccess" + PATH, "getFileAttributeView" + PATH, "readAttributes" + PATH, "exists" + PATH);
            watch(provider, SEEN, "readAttributesIfExists" + PATH, "isDirectory" + PATH, "isRegularFile" + PATH, "isReadable" + PATH);
            watch(provider, WRITTEN, "createDirectory" + PATH);
        }
        watch("java/util/jar/JarFile", ENTRIES, "entries(", "stream(", "versionedStream(");
        watch("java/lang/ClassLoader", NAMED, "loadClass(Ljava/lang/String;)");
        watch("java/lang/Class", NAMED, "forName" + TEXT);
        watch("java/lang/Class", MEMBERS, "getDeclaredMethod", "getDeclaredField", "getDeclaredConstructor", "getDeclaredClasses(");
        watch("java/lang/Class", MEMBERS, "getMethod", "getField", "getConstructor", "getRecordComponents(", "getPermittedSubclasses(");
        watch("java/lang/ProcessEnvironment", VARIABLE, "getenv" + TEXT);
        watch("java/net/Socket", NETWORK, "connect" + ADDRESS);
        watch("java/net/DatagramSocket", NETWORK, "connect" + ADDRESS);
        for (String channel : new String[] {"SocketChannelImpl", "DatagramChannelImpl", "AsynchronousSocketChannelImpl"}) {
            watch("sun/nio/ch/" + channel, NETWORK, "connect" + ADDRESS);
        }
        // Both load what they need, and neither logs a line that counts.
        note(new File(System.getProperty("java.home")), SEEN);
        try (DataInputStream own = new DataInputStream(ClassLoader.getSystemResourceAsStream("rtp_hook/Call.class"))) {
            byte[] bytes = new byte[own.available()];
            own.readFully(bytes);
            new Probes(bytes, "rtp_hook/Call", true).rewritten();
        }
    }

    private static void watch(String type, int kind, String... methods) {
        String[][] kinds = WATCHED.getOrDefault(type, new String[KINDS.length][0]);
        String[] all = Arrays.copyOf(methods, methods.length + kinds[kind].length);
        System.arraycopy(kinds[kind], 0, all, methods.length, kinds[kind].length);
        kinds[kind] = all;
        WATCHED.put(type, kinds);
    }

    static boolean watches(String type) {
        return WATCHED.containsKey(type);
    }

    /** What a method of the JDK reads, or -1. */
    static int kindOf(String type, String method) {
        int kind = KINDS.length - 1;
        while (kind >= 0 && !ClassFile.isAmong(method, WATCHED.get(type)[kind])) {
            kind--;
        }
        return kind;
    }

    /** The watched methods start with this call. */
    public static void note(Object subject, int kind) {
        if (subject == null || IS_BUSY.get() != null) {
            return;
        }
        IS_BUSY.set(true);
        try {
            if (kind <= WRITTEN) {
                file(new File(subject.toString()).getAbsoluteFile(), kind);
            } else if (kind == ENTRIES) {
                log(KINDS[kind], new File(((ZipFile) subject).getName()).getAbsolutePath(), "");
            } else if (kind == NAMED || kind == MEMBERS) {
                String name = (kind == NAMED ? (String) subject : ((Class<?>) subject).getName()).replace('.', '/');
                if (kind == NAMED ? !name.startsWith("java/") : Recorder.CLASSES.contains(name)) {
                    log(KINDS[kind], name, "");
                }
            } else if (kind == VARIABLE || ((kind == PROGRAM || isElsewhere(subject)) && reader(false) != null)) {
                log(KINDS[kind], subject.toString(), "");
            }
        } catch (RuntimeException refused) {
            // A security manager may forbid the look, and then forbids the read too.
        } finally {
            IS_BUSY.remove();
        }
    }

    private static void file(File file, int kind) {
        String path = file.getPath();
        boolean isClass = path.endsWith(".class");
        if (path.startsWith(Agent.folder.getPath()) || (kind == SEEN && isClass)) {
            return;
        }
        String reader = reader(isClass);
        if (reader != null) {
            log(kind == WRITTEN || file.exists() ? KINDS[kind] : "absent", path, reader);
        }
    }

    /** Whether the `project` reads, or a `library` that may keep it. Null for the runner, and for a class that is loaded. */
    private static String reader(boolean isClass) {
        for (StackTraceElement frame : new Throwable().getStackTrace()) {
            String type = frame.getClassName();
            if (ClassFile.isAmong(type, RUNNERS) || (isClass && frame.getMethodName().matches("(load|find|define)Class.*"))) {
                return null;
            } else if (Recorder.CLASSES.contains(type.replace('.', '/')) || type.startsWith("org.junit.jupiter.params.")) {
                return "project";
            } else if (ClassFile.isAmong(type, CACHES) || !ClassFile.isAmong(type, JDK)) {
                break;
            }
        }
        return "library";
    }

    private static boolean isElsewhere(Object subject) {
        InetAddress address = subject instanceof InetSocketAddress ? ((InetSocketAddress) subject).getAddress() : null;
        return address != null && !address.isLoopbackAddress() && !address.isAnyLocalAddress();
    }

    private static void log(String kind, String subject, String detail) {
        Recorder.hit(Recorder.numberOf("[\"" + kind + "\"," + Events.quote(subject) + ",\"" + detail + "\"]"));
    }
}
