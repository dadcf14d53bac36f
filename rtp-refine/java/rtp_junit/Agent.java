package rtp_junit;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.jar.JarFile;
import java.util.jar.Manifest;
import java.util.zip.ZipEntry;

/** Finds JaCoCo's agent, and asks it what ran. */
public final class Agent {
    /** Copies the agent to the first argument from the first of the other jars that is it or holds it. */
    public static void main(String[] arguments) throws IOException {
        Path copy = Path.of(arguments[0]);
        for (int index = 1; index < arguments.length && !Files.exists(copy); index++) {
            try (JarFile jar = new JarFile(new File(arguments[index]))) {
                ZipEntry wrapped = jar.getEntry("jacocoagent.jar");
                Manifest manifest = jar.getManifest();
                if (wrapped != null) {
                    Files.copy(jar.getInputStream(wrapped), copy);
                } else if (manifest != null && manifest.getMainAttributes().getValue("Premain-Class") != null) {
                    Files.copy(Path.of(arguments[index]), copy);
                }
            }
        }
    }

    /** The probes that were passed since the last call, by class. Every branch ends in a probe of its own. */
    static Map<String, List<Integer>> takeProbes() throws ReflectiveOperationException, IOException {
        Object agent = Class.forName("org.jacoco.agent.rt.RT").getMethod("getAgent").invoke(null);
        Class<?> type = Class.forName("org.jacoco.agent.rt.IAgent");
        byte[] data = (byte[]) type.getMethod("getExecutionData", boolean.class).invoke(agent, true);
        DataInputStream in = new DataInputStream(new ByteArrayInputStream(data));
        Map<String, List<Integer>> passed = new TreeMap<>();
        for (int block = in.read(); block >= 0; block = in.read()) {
            if (block == 0x01) { // The header: a magic number and a version.
                in.readInt();
            } else if (block == 0x10) { // The session: a name and two times.
                in.readUTF();
                in.skipBytes(2 * Long.BYTES);
            } else { // A class: a checksum, a name and a bit for each probe.
                in.readLong();
                passed.put(in.readUTF().replace('/', '.'), readBits(in));
            }
        }
        passed.values().removeIf(List::isEmpty);
        return passed;
    }

    private static List<Integer> readBits(DataInputStream in) throws IOException {
        int count = 0;
        for (int shift = 0, part = 0x80; part >= 0x80; shift += 7) {
            part = in.readUnsignedByte();
            count |= (part & 0x7f) << shift;
        }
        List<Integer> set = new ArrayList<>();
        for (int index = 0, bits = 0; index < count; index++) {
            bits = index % 8 == 0 ? in.readUnsignedByte() : bits >> 1;
            if ((bits & 1) != 0) {
                set.add(index);
            }
        }
        return set;
    }
}
