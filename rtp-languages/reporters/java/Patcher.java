package rtp_hook;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.reflect.Modifier;

/**
 * Rewrites a class file so that some methods call {@link Agent#around}.
 *
 * <p>No code is edited. A method `run` becomes the private `run$rtp`, and a new `run` without branches takes its place.
 * Its parameters and its result must be objects.
 */
final class Patcher extends ClassFile {
    static final String SUFFIX = "$rtp";

    private static final int ACONST_NULL = 0x01, AASTORE = 0x53, DUP = 0x59, ARETURN = 0xb0, ANEWARRAY = 0xbd, CHECKCAST = 0xc0;
    private static final int SYNTHETIC = 0x1000;

    private final String type;
    private final String[] wanted;

    Patcher(byte[] bytes, String type, String[] wanted) {
        super(bytes);
        this.type = type;
        this.wanted = wanted;
    }

    @Override
    int replace(DataOutputStream output, int at, int flags, String name, String descriptor) throws IOException {
        boolean hasPlace = !Modifier.isInterface(classFlags) && !Modifier.isAbstract(flags);
        if (!hasPlace || !isAmong(name + descriptor, wanted) || !descriptor.matches("\\((\\[*L[^;]+;)*\\)(V|L.+;)")) {
            return 0;
        }
        // The new method keeps all but the code. A mock, for one, may throw only what the method declares.
        output.write(bytes, at, 8);
        for (int part = at + 8; part < endOfMember(at); part = endOfAttribute(part)) {
            if (textAt(part).equals("Code")) {
                writeCode(output, name, descriptor, Modifier.isStatic(flags));
            } else {
                output.write(bytes, part, endOfAttribute(part) - part);
            }
        }
        output.writeShort(Modifier.PRIVATE | SYNTHETIC | (flags & Modifier.STATIC));
        output.writeShort(text(name + SUFFIX));
        output.write(bytes, at + 4, endOfMember(at) - at - 4);
        return 2;
    }

    /** Writes the code of a method that does `return Agent.around(Class.forName(type), name, {this, ...})`. */
    private void writeCode(DataOutputStream output, String name, String descriptor, boolean isStatic) throws IOException {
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
}
