package rtp_hook;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.reflect.Modifier;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/**
 * Rewrites a class file so that some methods call {@link Agent#around}.
 *
 * <p>No code is edited. A method `run` becomes the private `run$rtp`, and a new `run` without branches takes its place.
 * Its parameters and its result must be objects. The JDK has a library for this only from version 24 on.
 */
final class Patcher {
    static final String SUFFIX = "$rtp";

    private static final int UTF8 = 1, CLASS = 7, STRING = 8, METHOD = 10, NAME_AND_TYPE = 12;
    /** The bytes of a constant after its tag, by tag. Text has its own length. */
    private static final int[] SIZES = {-1, 0, -1, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, -1, -1, 3, 2, 4, 4, 2, 2};
    private static final int ACONST_NULL = 0x01, BIPUSH = 0x10, LDC_W = 0x13, ALOAD = 0x19, AASTORE = 0x53, DUP = 0x59;
    private static final int ARETURN = 0xb0, RETURN = 0xb1, INVOKESTATIC = 0xb8, ANEWARRAY = 0xbd, CHECKCAST = 0xc0;
    private static final int SYNTHETIC = 0x1000;

    private final byte[] bytes;
    private final ByteBuffer input;
    private final ByteArrayOutputStream newConstants = new ByteArrayOutputStream();
    private int constantCount;

    Patcher(byte[] bytes) {
        this.bytes = bytes;
        input = ByteBuffer.wrap(bytes);
    }

    /** The class with those methods routed whose name and descriptor start as one of `wanted`. Null if it has none. */
    byte[] route(String type, String[] wanted) throws IOException {
        constantCount = input.getChar(8);
        String[] texts = new String[constantCount];
        int at = 10;
        for (int index = 1; index < texts.length; index++) {
            int tag = bytes[at++];
            if (tag == UTF8) {
                texts[index] = new String(bytes, at + 2, input.getChar(at), StandardCharsets.UTF_8);
                at += 2 + input.getChar(at);
            }
            at += SIZES[tag];
            // A long or a double takes two places.
            index += SIZES[tag] == 8 ? 1 : 0;
        }
        int constantsEnd = at;
        if (Modifier.isInterface(input.getChar(at))) {
            return null;
        }
        at += 8 + 2 * input.getChar(at + 6);
        int fieldCount = input.getChar(at);
        at += 2;
        for (int field = 0; field < fieldCount; field++) {
            at = endOfMember(at);
        }

        int methodsStart = at + 2, methodCount = input.getChar(at), added = 0;
        ByteArrayOutputStream methods = new ByteArrayOutputStream();
        DataOutputStream output = new DataOutputStream(methods);
        at = methodsStart;
        for (int method = 0; method < methodCount; method++, at = endOfMember(at)) {
            int flags = input.getChar(at);
            String name = texts[input.getChar(at + 2)], descriptor = texts[input.getChar(at + 4)];
            boolean isWanted = false;
            for (String start : wanted) {
                isWanted |= (name + descriptor).startsWith(start);
            }
            if (isWanted && !Modifier.isAbstract(flags) && descriptor.matches("\\((\\[*L[^;]+;)*\\)(V|L.+;)")) {
                // The new method keeps all but the code. A mock, for one, may throw only what the method declares.
                output.write(bytes, at, 8);
                for (int part = at + 8; part < endOfMember(at); part = endOfAttribute(part)) {
                    if (texts[input.getChar(part)].equals("Code")) {
                        writeCode(output, type, name, descriptor, Modifier.isStatic(flags));
                    } else {
                        output.write(bytes, part, endOfAttribute(part) - part);
                    }
                }
                output.writeShort(Modifier.PRIVATE | SYNTHETIC | (flags & Modifier.STATIC));
                output.writeShort(text(name + SUFFIX));
                output.write(bytes, at + 4, endOfMember(at) - at - 4);
                added++;
            } else {
                output.write(bytes, at, endOfMember(at) - at);
            }
        }

        ByteArrayOutputStream result = new ByteArrayOutputStream();
        output = new DataOutputStream(result);
        output.write(bytes, 0, 8);
        output.writeShort(constantCount);
        output.write(bytes, 10, constantsEnd - 10);
        newConstants.writeTo(output);
        output.write(bytes, constantsEnd, methodsStart - 2 - constantsEnd);
        output.writeShort(methodCount + added);
        methods.writeTo(output);
        output.write(bytes, at, bytes.length - at);
        return added == 0 ? null : result.toByteArray();
    }

    private int endOfMember(int start) {
        int at = start + 8;
        for (int attribute = 0; attribute < input.getChar(start + 6); attribute++) {
            at = endOfAttribute(at);
        }
        return at;
    }

    private int endOfAttribute(int start) {
        return start + 6 + input.getInt(start + 2);
    }

    /** Writes the code of a method that does `return Agent.around(Class.forName(type), name, {this, ...})`. */
    private void writeCode(DataOutputStream output, String type, String name, String descriptor, boolean isStatic)
            throws IOException {
        String result = descriptor.substring(descriptor.indexOf(')') + 1);
        int values = descriptor.substring(0, descriptor.indexOf(')') + 1).split(";").length;
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        DataOutputStream code = new DataOutputStream(body);
        // JUnit 3's class files are too old to hold a class as a constant.
        instruction(code, LDC_W, constant(STRING, text(type)));
        instruction(code, INVOKESTATIC, method("java/lang/Class", "forName", "(Ljava/lang/String;)Ljava/lang/Class;"));
        instruction(code, LDC_W, constant(STRING, text(name)));
        code.write(new byte[] {BIPUSH, (byte) values});
        instruction(code, ANEWARRAY, constant(CLASS, text("java/lang/Object")));
        for (int value = 0; value < values; value++) {
            int variable = isStatic ? value - 1 : value;
            code.write(new byte[] {DUP, BIPUSH, (byte) value});
            code.write(variable < 0 ? new byte[] {ACONST_NULL} : new byte[] {ALOAD, (byte) variable});
            code.write(AASTORE);
        }
        String around = "(Ljava/lang/Class;Ljava/lang/String;[Ljava/lang/Object;)Ljava/lang/Object;";
        instruction(code, INVOKESTATIC, method("rtp_hook/Agent", "around", around));
        if (result.equals("V")) {
            code.write(RETURN);
        } else {
            instruction(code, CHECKCAST, constant(CLASS, text(result.substring(1, result.length() - 1))));
            code.write(ARETURN);
        }

        int deepestStack = 6;
        output.writeShort(text("Code"));
        output.writeInt(12 + body.size());
        output.writeShort(deepestStack);
        output.writeShort(values);
        output.writeInt(body.size());
        body.writeTo(output);
        // It has no exception handlers, and no attributes of its own.
        output.writeInt(0);
    }

    private static void instruction(DataOutputStream code, int operation, int constant) throws IOException {
        code.write(operation);
        code.writeShort(constant);
    }

    private int method(String type, String name, String descriptor) throws IOException {
        return constant(METHOD, constant(CLASS, text(type)), constant(NAME_AND_TYPE, text(name), text(descriptor)));
    }

    private int text(String text) throws IOException {
        newConstants.write(UTF8);
        new DataOutputStream(newConstants).writeUTF(text);
        return constantCount++;
    }

    private int constant(int tag, int... others) throws IOException {
        newConstants.write(tag);
        for (int other : others) {
            new DataOutputStream(newConstants).writeShort(other);
        }
        return constantCount++;
    }
}
